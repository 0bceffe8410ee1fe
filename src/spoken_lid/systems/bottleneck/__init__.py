"""Bottleneck features from a small network that ships in the package."""
