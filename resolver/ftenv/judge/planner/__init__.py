"""Choosing versions: the solver proposes, the evaluator objects, and each objection becomes a constraint.

Callers make a `Goal` (goal.py), give it to a `Planner` (planner.py), and get a `Resolution`.
"""
