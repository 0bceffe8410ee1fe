"""The system behind the ready models, whose files are in ``models``."""
