"""Trials, results and the report."""
