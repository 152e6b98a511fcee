"""Reading logs as they come: of any size, from any launcher, pasted anywhere.

`stream.condense` bounds a log's size. `log.parse_log` then cleans its lines, finds its exceptions and exit codes, and
ranks the failures.
"""
