"""The user's pip and uv settings."""
