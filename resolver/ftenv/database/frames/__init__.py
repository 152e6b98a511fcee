"""What the released code tells: the releases that fit a traceback, and those that have a name or a keyword."""
