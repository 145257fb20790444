"""The one error that the lab reports to people."""


class LabError(Exception):
    """A failure whose text names the cause."""
