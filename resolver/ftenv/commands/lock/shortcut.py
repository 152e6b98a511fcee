"""When the database may answer in the index's place."""

import re

from packaging.utils import canonicalize_name

from ftenv.core.indexes import Indexes
from ftenv.core.solving import Solver
from ftenv.core.urls import local_path
from ftenv.judge.planner.goal import Goal
from ftenv.judge.planner.shipped import Shipped
from ftenv.system.settings.tools import uv_has_limits


def shortcut(solver: Solver, indexes: Indexes, goal: Goal, *, offline: bool) -> Shipped | None:
    """Its hashes are the default index's, and another may hold other files. Offline, that is taken for a mirror."""
    is_elsewhere = indexes.names_an_index or not all(link.startswith("file:") for link in indexes.find_links)
    if (is_elsewhere and not offline) or indexes.no_binary or indexes.only_binary or uv_has_limits():
        return None
    folders = (local_path(link) for link in indexes.find_links if link.startswith("file:"))
    own = {canonicalize_name(re.split(r"-\d", file.name)[0]) for folder in folders for file in folder.glob("*")}
    return Shipped(solver, goal.target, goal.database, frozenset(own))
