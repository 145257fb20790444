"""System views and table-valued functions. Importing a module declares its views."""

from sqlsim.engine.catalog import activity, objects, security, server, storage
from sqlsim.engine.catalog.registry import source, system_objects

__all__ = ["activity", "objects", "security", "server", "source", "storage", "system_objects"]
