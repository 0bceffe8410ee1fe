"""Systems on a pretrained speech encoder."""
