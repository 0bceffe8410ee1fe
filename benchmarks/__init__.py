"""Speed beside the peers, and accuracy on real speech. `make bench` runs them."""

import spoken_lid  # noqa: F401 (turns telemetry off before a peer imports ONNX Runtime)
