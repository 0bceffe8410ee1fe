# For the `ready` pipeline, which keeps one of these copies of each recording.
augment:
  copies: [crop, telephone, noise]
  max_sessions: 1000000
corpus:
  folds: 5
