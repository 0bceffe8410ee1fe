"""The table of systems."""
