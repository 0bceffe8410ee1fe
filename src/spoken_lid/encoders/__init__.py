"""Pretrained speech networks. Only `whisper`, `wav2vec2` and `network` import PyTorch."""
