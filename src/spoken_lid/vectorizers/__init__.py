"""Records to fixed-length vectors."""
