"""The commands of ``spoken-lid``."""
