"""The one evaluator: facts in, findings out. It does no I/O.

Every condition is true, false or unknown. What is unknown is reported as not checked, or as a
conditional warning, and never as fine.
"""
