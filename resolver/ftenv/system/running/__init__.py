"""Running a user's own command: its environment, its signals, its output and its log."""
