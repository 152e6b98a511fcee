"""Logs as they come: of any size, from any launcher, pasted anywhere."""
