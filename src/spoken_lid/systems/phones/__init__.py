"""Paper A's phonotactic systems: phone recognizers, the bag of sounds and n-gram models."""
