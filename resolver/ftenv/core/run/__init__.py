"""A run before it starts: what its configs and its script ask for. `ftenv.readers.run` reads those files."""
