"""Finding another Python, and asking it what it has."""
