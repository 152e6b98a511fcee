"""`ftenv doctor`: judge an environment, live or pasted."""
