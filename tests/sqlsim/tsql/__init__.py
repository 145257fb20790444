"""The T-SQL language: tokens, syntax tree and parser."""
