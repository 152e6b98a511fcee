"""The smoke train: seeing an environment really train. Its payload is in images/smoke."""
