"""A run before it starts: what its configs and script ask for."""
