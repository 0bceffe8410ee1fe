"""Calibrating one system or fusing several, and the model that results."""
