"""Reading a run's configs and script."""
