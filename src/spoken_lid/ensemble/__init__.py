"""Output codes: partitions of the classes, and the linear maps trained on them."""
