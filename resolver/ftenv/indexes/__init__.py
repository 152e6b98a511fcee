"""Where packages come from, as requirements files and the user's pip and uv settings say."""

from ftenv.indexes._options import Indexes
from ftenv.indexes._settings import pip_settings, unseen_by, uv_has_limits, uv_settings
from ftenv.indexes._urls import comparable, local_path, location, portable, stored_path

__all__ = [
    "Indexes",
    "comparable",
    "local_path",
    "location",
    "pip_settings",
    "portable",
    "stored_path",
    "unseen_by",
    "uv_has_limits",
    "uv_settings",
]
