"""`ftenv smoke`: see an environment or an image train."""
