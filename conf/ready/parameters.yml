# For the `ready` pipeline, which makes copies of its own.
augment:
  copies: []
