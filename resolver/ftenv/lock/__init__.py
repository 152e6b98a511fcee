"""From a request to a lock: propose, solve, check, refine."""

from ftenv.lock._check import check_lock, staleness
from ftenv.lock._format import (
    LOCK_NAME,
    REQUIREMENTS_NAME,
    Decision,
    Lock,
    environment_of,
    lock_path,
    lock_text,
    read_lock,
    requirements_text,
)
from ftenv.lock._goal import Goal, Step
from ftenv.lock._intent import Options, indexes_for, is_file_name, stated_indexes
from ftenv.lock._lock import Locker, Outcome, Upgrade, make_lock
from ftenv.lock._project import DEFAULT_PACKAGES, projects_own

__all__ = [
    "DEFAULT_PACKAGES",
    "LOCK_NAME",
    "REQUIREMENTS_NAME",
    "Decision",
    "Goal",
    "Lock",
    "Locker",
    "Options",
    "Outcome",
    "Step",
    "Upgrade",
    "check_lock",
    "environment_of",
    "indexes_for",
    "is_file_name",
    "lock_path",
    "lock_text",
    "make_lock",
    "projects_own",
    "read_lock",
    "requirements_text",
    "staleness",
    "stated_indexes",
]
