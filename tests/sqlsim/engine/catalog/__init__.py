"""System views and table-valued functions. Importing a module declares its views."""

from sqlsim.engine.catalog import activity, objects, security, server, standard, storage
from sqlsim.engine.catalog.registry import source, system_objects

__all__ = ["activity", "objects", "security", "server", "source", "standard", "storage", "system_objects"]
