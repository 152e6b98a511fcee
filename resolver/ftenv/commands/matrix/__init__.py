"""The `matrix` commands that look into the database. Those that make it are in `maintain`."""
