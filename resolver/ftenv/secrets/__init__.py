"""The one place that decides what a secret is.

Everything that ftenv prints or writes passes through here, and does so before it is cut or reshaped: half a URL no
longer looks like one.
"""

from ftenv.secrets._shapes import REMOVED
from ftenv.secrets._text import excerpt, holds_secret, scrub, scrub_data
from ftenv.secrets._urls import without_login
from ftenv.secrets._variables import VARIABLE, expand, watch, with_variables

__all__ = [
    "REMOVED",
    "VARIABLE",
    "excerpt",
    "expand",
    "holds_secret",
    "scrub",
    "scrub_data",
    "watch",
    "with_variables",
    "without_login",
]
