"""From records to vectors."""
