"""Writes Python values in libconfig's syntax."""

import os


class Raw(str):
    """Text that goes into the file as it is."""


def _string(text):
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c >= " " else f"\\x{ord(c):02x}" for c in escaped) + '"'


def _value(value):
    if isinstance(value, Raw):
        return value
    if isinstance(value, str | os.PathLike):
        return _string(os.fspath(value))
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float):
        return f"{value}L" if isinstance(value, int) and abs(value) >= 2**31 else repr(value)
    if isinstance(value, dict):
        return "{ " + " ".join(_settings(value)) + " }"
    if value and not isinstance(value[0], dict):
        return "[ " + ", ".join(map(_value, value)) + " ]"
    return "( " + ",\n  ".join(map(_value, value)) + " )"


def _settings(group):
    return [f"{key} = {_value(value)};" for key, value in group.items() if value is not None]


def render(settings):
    """A setting whose value is None is left out."""
    return "\n".join(_settings(settings)) + "\n"
