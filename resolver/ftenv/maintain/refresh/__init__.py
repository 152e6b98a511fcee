"""Regenerating the generated parts of `matrices/` from what was released."""
