"""Environments as people paste them: the output of one tool or of several, alone or amid other text."""
