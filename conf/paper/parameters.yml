# The papers' own settings. The defaults differ where something else works better on less speech.
corpus:
  folds: 5
  dev_share: 0.4  # only where the corpus has no development set
augment:
  copies: []
recognizers:
  count: 7
  cepstra: 13
  normalisation: mean
  warp: false
brno:
  penalty: null
  divide_by_priors: false
bag:
  counts: best_path
  order: 2
  weighting: none
sdc:
  n: 7
  d: 1
  p: 3
  k: 7
  static: false
  temper: false
  warp: false
ensemble:
  strategy: dar
  size: 105
  by_duration: false
detectors:
  kind: mixture
  target_components: 4
  competitor_components: 32
fusion:
  method: polynomial
  by_duration: false
papers:
  background_components: 6144
