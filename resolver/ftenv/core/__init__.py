"""The nouns that every layer shares, and versions, errors, files and secrets."""
