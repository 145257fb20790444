"""A simulated SQL Server with Change Tracking."""
