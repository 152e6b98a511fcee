"""`ftenv diff`, and the reading of its two sides, which `bisect` shares."""
