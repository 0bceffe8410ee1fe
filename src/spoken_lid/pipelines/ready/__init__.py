"""Building the ready models from speech in many languages and several collections."""
