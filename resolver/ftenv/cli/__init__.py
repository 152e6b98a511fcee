"""The command line: it parses arguments and renders results."""
