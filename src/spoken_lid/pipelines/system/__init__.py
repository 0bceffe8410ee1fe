"""From sessions to one trained system and its scores."""
