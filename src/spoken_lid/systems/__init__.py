"""The families of systems, and the registry that names them."""
