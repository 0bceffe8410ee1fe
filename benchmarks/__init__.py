"""Speed beside the peers, and accuracy on real speech. `make bench` runs them."""
