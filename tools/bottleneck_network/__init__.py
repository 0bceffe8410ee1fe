"""Trains the network of `bottleneck_vsm`, by distillation from Whisper."""
