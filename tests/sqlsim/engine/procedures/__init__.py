"""Stored procedures. Importing a module declares its procedures."""

from sqlsim.engine.procedures import dynamic, staging, system
from sqlsim.engine.procedures.registry import call

__all__ = ["call", "dynamic", "staging", "system"]
