"""What runs an encoder: one set of operations, on ONNX Runtime or on PyTorch."""
