"""`ftenv run`."""
