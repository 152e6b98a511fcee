"""The checks of a run's configs and script."""
