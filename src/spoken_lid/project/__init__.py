"""Kedro's configuration, hooks and datasets, and training from Python."""
