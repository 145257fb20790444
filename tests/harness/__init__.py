"""Drives the ctsync binary against the lab, as a user would."""
