"""The back end that systems share: output codes, detectors, fusion and out-of-set detection."""
