"""From output codes, or from records, to a trained system and its scores."""
