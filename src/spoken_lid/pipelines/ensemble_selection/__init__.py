"""Choosing partitions, and training an SVM on each."""
