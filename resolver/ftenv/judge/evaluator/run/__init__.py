"""The checks of a run's configs and script. What they say is in `matrices/checks.toml`."""
