"""`ftenv lock`: from a request to the files of a lock."""
