"""Metrics and alerts. Each module imports its library only when it is used."""
