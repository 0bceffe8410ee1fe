"""From a corpus to checked splits and sessions of speech."""
