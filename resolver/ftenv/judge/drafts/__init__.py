"""Drafts of a rule and its reproduction, for a fault that a trial has found."""
