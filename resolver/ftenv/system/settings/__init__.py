"""The user's pip and uv settings: which indexes to use, and how to reach them."""
