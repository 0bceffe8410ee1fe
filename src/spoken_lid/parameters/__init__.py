"""Typed settings, one model per block of ``conf/``."""
