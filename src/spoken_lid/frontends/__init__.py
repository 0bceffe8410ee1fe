"""Front ends: speech to the records that vectorizers and scorers read."""
