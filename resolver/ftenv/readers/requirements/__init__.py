"""Parsers for the files that users bring."""
