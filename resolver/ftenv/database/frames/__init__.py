"""The index of released code: which releases fit a traceback, and which have a name or a keyword."""
