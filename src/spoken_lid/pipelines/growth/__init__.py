"""Adding a corpus to a trained model, as ``train --from`` does."""
