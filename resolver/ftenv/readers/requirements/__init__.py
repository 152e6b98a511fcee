"""Readers for the files that say what to install: pip's, conda's, Poetry's and pyproject.toml."""
