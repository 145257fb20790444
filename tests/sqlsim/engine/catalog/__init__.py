"""System views and table-valued functions. Importing a module declares its views."""

from sqlsim.engine.catalog import activity, objects, security, server, storage
from sqlsim.engine.catalog.registry import source

__all__ = ["activity", "objects", "security", "server", "source", "storage"]
