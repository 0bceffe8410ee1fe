"""wav2vec 2.0 and its relatives (XLS-R, MMS, HuBERT, WavLM), which transformers runs."""
