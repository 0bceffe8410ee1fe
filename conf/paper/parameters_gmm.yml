# Paper B's own settings. It gives no relevance factor, rank, N-best or share of n-grams kept.
gmm_features:
  cepstra: 19
  sdc_n: 7
  sdc_d: 3
  sdc_p: 3
  sdc_k: 7
  sdc_centred: false
  dynamic_range: null
  stride: 1
gmm_ubm:
  components: 4096
  gender_dependent: true
  iterations: 4
  n_best: 10
  posterior_scale: 1
  relevance: 16
  eigenchannels: 50
gmm_svm:
  components: 4096
  gender_dependent: true
  iterations: 4
  n_best: 10
  posterior_scale: 1
  relevance: 16
  eigenchannels: 50
  kernel: kl
  scoring: [pushed]
gmm_unigram:
  background: mlm
  components: 24576
  gender_dependent: true
  iterations: 4
  n_best: 10
  posterior_scale: 0
  weighting: sqrt
  square_root: false
gmm_bigram:
  components: 4096
  gender_dependent: true
  iterations: 4
  n_best: 10
  posterior_scale: 0
  weighting: sqrt
  square_root: false
  pair_best: 1
  lag: 1
  keep: 0.25
