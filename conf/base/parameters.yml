# The defaults. Change them here, in an environment, or with --params.

# The name of this run's folder; null makes one from the corpus and the parameters.
experiment: null
# The folder for experiments and the cache.
data_dir: "data"
# Seeds every random choice.
seed: 0
# Processes for recordings, and threads for folds; null is one a core.
workers: null
# The address of a Dask scheduler, whose workers then do that work.
scheduler: null
# Where dense kernels run: NumPy, a GPU, or (to test the GPU's code) PyTorch on the CPU.
device: "cpu"

corpus:
  # A manifest, a folder per language or another known layout; null runs the synthetic demo.
  path: null
  # The label of every recording, for a corpus of one language.
  language: null
  # Whether dialects are scored as their language or apart.
  target: "language"
  # The number of speaker-disjoint cross-fitting folds.
  folds: 10
  # The share of training speakers that becomes the development set when the corpus has none; 0
  # cross-fits instead.
  dev_share: 0.0
  # Whether the development set joins the train set.
  merge_dev: false
  # The share of unreadable recordings above which training stops.
  max_skipped_share: 0.1
  # What the folders inside a language's folder stand for.
  subfolders: "speaker"
  # The ELAN or TextGrid tier that holds languages; null takes the tiers named like 'language'.
  tier: null

ldc:
  # The folder that holds the CallFriend discs, of either edition.
  callfriend: null
  # The folder that holds lid96e1 (LDC2006S31), which trains the fusion.
  lre96: null
  # The folder that holds lid03e1 and LID03_KEY.v3 (LDC2006S31).
  lre03: null
  # The folder that holds lid05e1 (LDC2008S05).
  lre05: null
  # A table with the columns call and split, for CallFriend editions that have no split folders.
  split_list: null
  # What becomes of segments outside their test set's targets: Russian in LRE03 and German in LRE05.
  out_of_set: "drop"
  # Whether LRE05's Indian English is dropped, English or out of set.
  indian_english: "drop"
  # The source corpora whose LRE03 and LRE05 segments count; empty keeps all.
  sources: []
  # The nominal segment lengths to score, in seconds.
  durations: [30, 10, 3]

demo:
  # Number of languages and dialects to synthesise.
  classes: 15
  # Speakers of each class in the train split.
  train_speakers: 8
  # Speakers of each class in the development split.
  dev_speakers: 5
  # Speakers of each class in the calibration split.
  calibration_speakers: 4
  # Speakers of each class in the test split.
  test_speakers: 8
  # Length of a train or development recording.
  recording_seconds: 30.0
  # Of the 30, 10 and 3 s trials, make only those up to this length.
  longest_trial_seconds: 30
  # Minutes of each recognizer class's train audio that get phone times.
  phone_minutes: 20.0
  # Lowest signal-to-noise ratio of a recording; under 20 dB, it echoes too.
  min_snr_db: 0.0
  # Highest signal-to-noise ratio of a recording.
  max_snr_db: 30.0
  # Seed of the voices, the words and the noise.
  seed: 0

audio:
  # Seconds of speech in a session; none is over 1.5 times as long.
  session_seconds: 30.0
  # Hear everything at 8 kHz. Training sets this itself where the sample rate would give the
  # language away.
  narrow_band: false
  # Drop silence, music and other sounds; false keeps every sample.
  detect_speech: true
  # Seconds kept before and after detected speech.
  margin_seconds: 0.12
  # Pauses up to this many seconds are kept whole.
  pause_seconds: 0.5

augment:
  # The copies made of each session: any of crop, speed, noise, telephone, reverberation, clipping,
  # rumble, codec, pitch and noisy_telephone, joined by `+`, or `[]`; null is the first four up to
  # an hour of speech (fewer for encoder_vsm), and then crop alone.
  copies: null
  # Copies are added to a split only until it has this many sessions.
  max_sessions: 8000

recognizers:
  # The sets to stack, of hmm, brno and imported, joined by `+`; empty is imported if there are
  # strings, else hmm.
  use: []
  # Other recognizers' output: an MLF, a CTM or a folder of .rec files for each, joined by `+`.
  strings: []
  # Train one HMM recognizer for each transcribed language, or self-train them on the audio alone;
  # auto takes transcripts where there are any.
  training: "auto"
  # A separate corpus to train the HMM recognizers on; null uses the main one.
  corpus: null
  # Transcripts as an MLF, a CTM or a folder of label files, for rows without a `phones` cell.
  labels: null
  # Self-trained recognizers. Languages share one, or have several, to fit.
  count: 8
  # Phone-like units in a self-trained recognizer.
  units: 64
  # Gaussians a state; null is 4 with transcripts and 1 without.
  components: null
  # Rounds of alignment and re-estimation.
  iterations: 8
  # The most speech that one recognizer trains on.
  minutes: 30.0
  # Cepstra a frame, counting energy, before two orders of deltas.
  cepstra: 10
  # What is normalised in each session's features.
  normalisation: "mean_variance"
  # Normalise each session's vocal tract length.
  warp: true
  # Added to a path's log score for every phone.
  penalty: 0.0
  # Multiplies log-likelihoods before soft counts are taken.
  posterior_scale: 0.5

brno:
  # The folder that holds the model folders.
  models: null
  # Added to a path's log score for every phone; null takes each folder's own.
  penalty: 0.0
  # Divide the nets' posteriors by their means in training.
  divide_by_priors: true
  # Multiplies log posteriors before soft counts are taken.
  posterior_scale: 0.5

bag:
  # Count each segment's phone posteriors, or only its decoded phone.
  counts: "soft"
  # The longest n-grams; past 2, vectors are sparse.
  order: 2
  # Take square roots of relative frequencies, divide them by the root of their training mean
  # (tfllr), or leave them.
  weighting: "sqrt"

lm:
  # The weight of the next lower order, in counts a phone.
  smoothing: 0.03

sdc:
  # Cepstra in a block.
  n: 7
  # Half the span of a delta, in frames.
  d: 1
  # Frames from one block to the next.
  p: 3
  # Blocks.
  k: 6
  # Add the n cepstra at the middle of the blocks.
  static: true
  # Decorrelate the values and squash their tails, which would otherwise rule the third moments.
  temper: true
  # Normalise each session's vocal tract length.
  warp: true

gmm_features:
  # Analysis rate in Hz; use 16000 only if no recording is narrow-band.
  sample_rate: 8000
  # The pole of the RASTA filter.
  rasta_pole: 0.98
  # Cepstra kept, counting C0, of the 19.
  cepstra: 10
  # Cepstra in each block of shifted deltas.
  sdc_n: 7
  # Half the span of a delta, in frames.
  sdc_d: 1
  # Frames from one block to the next.
  sdc_p: 2
  # Number of blocks.
  sdc_k: 7
  # Put the blocks on both sides of their frame, not all after it.
  sdc_centred: true
  # Frames this many dB below the loud ones are dropped; null keeps them all.
  dynamic_range: 30.0
  # Use every nth of the 100 frames a second.
  stride: 2

gmm_ubm:
  # One model of all the speech (ubm), one a language joined together (mlm), or joined adaptations
  # of a small UBM (mlm_adapt).
  background: "ubm"
  # Components in each gender's background model, before any merging; null sizes it to the amount of
  # speech.
  components: null
  # Sizes of an MLM's languages, by name, in place of their equal shares.
  language_components: {}
  # Pairs of an MLM's components merge if their symmetric KL divergence is under this many nats.
  merge_threshold: 1.0
  # Whether each gender has its own models; null says yes if every class has an hour of each.
  gender_dependent: null
  # EM passes over the speech, after a start on a sample of it.
  iterations: 2
  # Least variance of a component, as a share of all frames'.
  variance_floor: 0.01
  # Share of frames whose best component Gaussian preselection must find, in models of over 1,024
  # components; 1 scores exactly.
  agreement: 0.97
  # Best components kept for each frame.
  n_best: 32
  # Multiplies log-likelihoods before a frame is shared among its best components: 1 gives true
  # posteriors, 0 equal shares.
  posterior_scale: 0.3
  # MAP relevance factor: the background's weight, in frames.
  relevance: 1.0
  # Rank of the inter-session compensation; 0 turns it off.
  eigenchannels: 20
  # Of a frame's best components, how many the adapted models score.
  top_n: 10
  # Subtract from each likelihood-ratio score the log of the competitors' mean likelihood (llr), or
  # their highest score (max).
  normalisation: "llr"

gmm_svm:
  # One model of all the speech (ubm), one a language joined together (mlm), or joined adaptations
  # of a small UBM (mlm_adapt).
  background: "ubm"
  # Components in each gender's background model, before any merging; null sizes it to the amount of
  # speech.
  components: null
  # Sizes of an MLM's languages, by name, in place of their equal shares.
  language_components: {}
  # Pairs of an MLM's components merge if their symmetric KL divergence is under this many nats.
  merge_threshold: 1.0
  # Whether each gender has its own models; null says yes if every class has an hour of each.
  gender_dependent: null
  # EM passes over the speech, after a start on a sample of it.
  iterations: 2
  # Least variance of a component, as a share of all frames'.
  variance_floor: 0.01
  # Share of frames whose best component Gaussian preselection must find, in models of over 1,024
  # components; 1 scores exactly.
  agreement: 0.97
  # Best components kept for each frame.
  n_best: 32
  # Multiplies log-likelihoods before a frame is shared among its best components: 1 gives true
  # posteriors, 0 equal shares.
  posterior_scale: 0.3
  # MAP relevance factor: the background's weight, in frames.
  relevance: 1.0
  # Rank of the inter-session compensation; 0 turns it off.
  eigenchannels: 20
  # Of a frame's best components, how many the adapted models score.
  top_n: 10
  # Subtract from each likelihood-ratio score the log of the competitors' mean likelihood (llr), or
  # their highest score (max).
  normalisation: "llr"
  # Scale each adapted mean by the root of the session's own count (occupancy) or of the
  # background's weight (kl).
  kernel: "occupancy"
  # Any of svm (one versus rest), pushed (the SVMs pushed back into mixtures) and codes (output
  # codes), joined by `+`; the fuser weighs them.
  scoring: ["svm", "pushed"]
  # Cost of the one-versus-rest SVMs; null chooses it by cross-validation.
  c: null

gmm_unigram:
  # One model of all the speech (ubm), one a language joined together (mlm), or joined adaptations
  # of a small UBM (mlm_adapt).
  background: "ubm"
  # Components in each gender's background model, before any merging; null sizes it to the amount of
  # speech.
  components: null
  # Sizes of an MLM's languages, by name, in place of their equal shares.
  language_components: {}
  # Pairs of an MLM's components merge if their symmetric KL divergence is under this many nats.
  merge_threshold: 1.0
  # Whether each gender has its own models; null says yes if every class has an hour of each.
  gender_dependent: null
  # EM passes over the speech, after a start on a sample of it.
  iterations: 2
  # Least variance of a component, as a share of all frames'.
  variance_floor: 0.01
  # Share of frames whose best component Gaussian preselection must find, in models of over 1,024
  # components; 1 scores exactly.
  agreement: 0.97
  # Best components kept for each frame.
  n_best: 32
  # Multiplies log-likelihoods before a frame is shared among its best components: 1 gives true
  # posteriors, 0 equal shares.
  posterior_scale: 0.3
  # Scale an n-gram of overall probability p by √(1/p) (sqrt), by log(1/p) + 1 (log), or by its
  # inverse document frequency (idf).
  weighting: "sqrt"
  # Least weight, as a multiple of the median token's.
  t1: 0.2
  # Greatest weight, as a multiple of the median token's.
  t2: 20.0
  # Take square roots of the weighted relative frequencies.
  square_root: true
  # Either of svm (one versus rest) and codes (output codes), or `svm+codes`.
  scoring: ["svm"]
  # Cost of the one-versus-rest SVMs; null chooses it by cross-validation.
  c: null
  # Share of the n-grams that recursive feature elimination leaves to the one-versus-rest SVMs; 1
  # turns it off.
  keep: 1.0

gmm_bigram:
  # One model of all the speech (ubm), one a language joined together (mlm), or joined adaptations
  # of a small UBM (mlm_adapt).
  background: "ubm"
  # Components in each gender's background model, before any merging; null sizes it to the amount of
  # speech.
  components: null
  # Sizes of an MLM's languages, by name, in place of their equal shares.
  language_components: {}
  # Pairs of an MLM's components merge if their symmetric KL divergence is under this many nats.
  merge_threshold: 1.0
  # Whether each gender has its own models; null says yes if every class has an hour of each.
  gender_dependent: null
  # EM passes over the speech, after a start on a sample of it.
  iterations: 2
  # Least variance of a component, as a share of all frames'.
  variance_floor: 0.01
  # Share of frames whose best component Gaussian preselection must find, in models of over 1,024
  # components; 1 scores exactly.
  agreement: 0.97
  # Best components kept for each frame.
  n_best: 32
  # Multiplies log-likelihoods before a frame is shared among its best components: 1 gives true
  # posteriors, 0 equal shares.
  posterior_scale: 0.3
  # Scale an n-gram of overall probability p by √(1/p) (sqrt), by log(1/p) + 1 (log), or by its
  # inverse document frequency (idf).
  weighting: "sqrt"
  # Least weight, as a multiple of the median token's.
  t1: 0.2
  # Greatest weight, as a multiple of the median token's.
  t2: 20.0
  # Take square roots of the weighted relative frequencies.
  square_root: true
  # Either of svm (one versus rest) and codes (output codes), or `svm+codes`.
  scoring: ["svm"]
  # Cost of the one-versus-rest SVMs; null chooses it by cross-validation.
  c: null
  # Share of the n-grams that recursive feature elimination leaves to the one-versus-rest SVMs; 1
  # turns it off.
  keep: 1.0
  # Of a frame's best components, how many are paired.
  pair_best: 4
  # Used frames from a pair's first to its second.
  lag: 2
  # Only this many, the commonest, are kept.
  max_bigrams: 2000000

ivector:
  # One model of all the speech (ubm), one a language joined together (mlm), or joined adaptations
  # of a small UBM (mlm_adapt).
  background: "ubm"
  # Components in each gender's background model, before any merging; null sizes it to the amount of
  # speech.
  components: null
  # Sizes of an MLM's languages, by name, in place of their equal shares.
  language_components: {}
  # Pairs of an MLM's components merge if their symmetric KL divergence is under this many nats.
  merge_threshold: 1.0
  # Whether each gender has its own models; null says yes if every class has an hour of each.
  gender_dependent: null
  # EM passes over the speech, after a start on a sample of it.
  iterations: 2
  # Least variance of a component, as a share of all frames'.
  variance_floor: 0.01
  # Share of frames whose best component Gaussian preselection must find, in models of over 1,024
  # components; 1 scores exactly.
  agreement: 0.97
  # Best components kept for each frame.
  n_best: 32
  # Multiplies log-likelihoods before a frame is shared among its best components: 1 gives true
  # posteriors, 0 equal shares.
  posterior_scale: 0.3
  # Length of an i-vector; at most one value for every four training sessions.
  rank: 400
  # EM passes on the total-variability matrix, after its PCA start.
  passes: 1
  # Multiplies a session's statistics, since neighbouring frames are not independent.
  count_scale: 0.3

bottleneck:
  # Features kept for each 40 ms; a vector has about half the square of this.
  dimensions: 192
  # The covariance matrix is raised to this power; 1 leaves it as it is.
  power: 0.5

encoder:
  # A Hugging Face name or a folder with a speech encoder in safetensors, such as
  # facebook/w2v-bert-2.0.
  model: "openai/whisper-small"
  # A branch, tag or commit of that name; null is the commit that spoken-lid knows, or else main, as
  # already downloaded.
  revision: null
  # How many of the encoder's layers are downloaded and run; null is its family's choice. A cut
  # encoder has no decoder.
  depth: null
  # The encoder layer to pool, from 1; null leaves it to the encoder's family, or to cross-
  # validation.
  layer: null
  # Use the decoder and its language scores too, if there is one; false stops at the pooled layers,
  # which is faster and less accurate.
  decoder: true
  # The network's number format. On ONNX Runtime, auto is int8, and bfloat16 runs as float32; on a
  # GPU, auto and int8 take 16 bits.
  precision: "auto"

ensemble:
  # SVMs on ranked partitions (dar), one versus rest (ovr) or pairs (ovo); or a projection in their
  # place (svd, pca, lda).
  strategy: "dar"
  # Length Q of the code for dar, svd and pca; null is 105, or twice the number of classes if that
  # is more.
  size: null
  # The SVMs' cost of a margin error; null chooses it by cross-validation.
  c: null
  # Make an SVM's error on a session cost in proportion to its seconds.
  by_duration: true
  # Whether dar fits hinge-loss SVMs to a least-squares shortlist or to every partition.
  ranking: "screen"
  # Reuse partitions: the name of the system to select them on, or the path of a saved
  # `partitions.csv`.
  partitions: null

detectors:
  # Gaussians with one shared covariance, the paper's pairs of mixtures, Gaussians centred on the
  # classes' codewords, or Hamming decoding; auto cross-validates the first three.
  kind: "auto"
  # Components in the mixture of a class's own codes.
  target_components: 4
  # Components in the mixture of its competitors' codes.
  competitor_components: 32

fusion:
  # The systems that the fusion pipeline joins, joined by `+`.
  systems: ["ppr_vsm", "sdc_vsm"]
  # Multi-class logistic regression, or the mean of three polynomial SVMs followed by calibration.
  method: "logistic"
  # Let each system's weight grow with the log of the seconds of speech.
  by_duration: true

out_of_set:
  # A corpus of other languages to learn from, as well as by simulation.
  corpus: null

report:
  # Put the first 30 s of each listed recording in the page, so that it plays on any machine.
  embed_audio: false
  # Show full paths and speakers' names, in place of paths within the corpus and speakers' numbers.
  show_names: false

ready:
  # The models to build, joined by `+`.
  build: ["ready-fast", "ready", "ready-best"]
  # That of ready-fast.
  fast_encoder: "openai/whisper-base"
  # Its pooled layer, from 1.
  fast_layer: 3
  # That of ready.
  encoder: "openai/whisper-small"
  # Its pooled layer, from 1.
  layer: 6
  # The one that ready asks when it is unsure.
  second_encoder: "facebook/w2v-bert-2.0"
  # The one that ready-best asks when both of those leave it unsure.
  best_encoder: "openai/whisper-large-v3-turbo"
  # Its pooled layer, from 1.
  best_layer: 22
  # The speech of each language in each collection that this slow encoder hears.
  best_seconds: 40.0
  # The most sessions of each language in each collection.
  most_clips: 150
  # A corpus of music and noise, to mix into copies of the speech.
  sounds: null
  # The probability under which ready asks on.
  ask_below: 0.8
  # That of ready-best.
  best_ask_below: 0.95
  # The probability of an unknown language above which a model asks on too.
  ask_if_unknown: 0.5
  # The part of a long session that is heard first; null is none.
  excerpt_seconds: 3.8
  # The probability under which all of it is heard.
  excerpt_ask_below: 0.95
  # A language's default prior is its number of speakers to this power.
  prior_power: 0.3
  # The default prior of a language that it lacks.
  unknown_prior: 0.08
  # Whose speech the models learnt from.
  credit: ""

grow:
  # The model to add to: a file, or a ready model's name.
  model: null
  # Whether to add the speech even where it seems not to be in the known language that its label
  # names, or several folders seem to be one language.
  trust_labels: false

papers:
  # The values of Q in paper A's curves of EER, joined by `+`.
  code_sizes: [15, 30, 60, 105, 200]
  # Partitions ranked on each front end, to compare them.
  ranking_depth: 700
  # Components when paper B's backgrounds are compared; null sizes them to the speech.
  background_components: null
