"""Paper A's system on shifted delta cepstra."""
