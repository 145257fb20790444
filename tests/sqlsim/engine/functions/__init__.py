"""Built-in functions. Importing a module declares its functions."""

from sqlsim.engine.functions import dates, general, metadata, numbers, security, strings
from sqlsim.engine.functions.registry import TABLE_FUNCTIONS, as_text, call, unknown

__all__ = [
    "TABLE_FUNCTIONS",
    "as_text",
    "call",
    "dates",
    "general",
    "metadata",
    "numbers",
    "security",
    "strings",
    "unknown",
]
