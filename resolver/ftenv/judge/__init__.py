"""Verdicts and choices, from facts alone. Nothing here does I/O of its own."""
