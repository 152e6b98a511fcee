"""Choosing versions: the solver proposes, the evaluator objects, and each objection becomes a constraint."""
