"""Executes T-SQL against in-memory databases."""
