"""What the vectorizers of several families share."""
