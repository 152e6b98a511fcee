"""Making and changing virtual environments with uv."""
