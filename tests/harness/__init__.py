"""Drives the ctsync binary against the lab, as a user would."""

from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
