"""The sweep: the smoke train along release lines."""
