"""Writing a lock's files: all of them or none, and never over a file that ftenv did not write."""

from pathlib import Path

from ftenv.commands.lock.pylock import PYLOCK_MARK, PYLOCK_NAME, is_stale_pylock, pylock_text, unexpanded
from ftenv.commands.lock.request import LockRequest
from ftenv.core.finding import NotChecked
from ftenv.core.lock import LOCK_NAME, REQUIREMENTS_NAME, Lock
from ftenv.core.writing import drafts_of, exclusive, refuse_foreign, write_together
from ftenv.readers.lockfile import WRITTEN_BY, lock_text, requirements_text
from ftenv.system.solvers.uv import Uv


def refuse_foreign_files(request: LockRequest) -> None:
    """Raise if something else's file is where one of the lock's is to go."""
    advice = "move it, or put the lock elsewhere with -o"
    refuse_foreign(request.folder / REQUIREMENTS_NAME, rf"(?m)^# {WRITTEN_BY}", advice)
    if request.pylock:
        refuse_foreign(request.folder / PYLOCK_NAME, PYLOCK_MARK, advice)


def write_lock(lock: Lock, request: LockRequest, uv: Uv) -> tuple[tuple[Path, ...], list[NotChecked]]:
    """Write the files, and return their paths and what the user should know of them.

    A pylock.toml that ftenv wrote before is kept in step, asked for or not.
    """
    folder = request.folder
    files = {
        folder / REQUIREMENTS_NAME: requirements_text(lock),
        folder / LOCK_NAME: lock_text(lock),
    }
    not_checked: list[NotChecked] = []
    if request.pylock or is_stale_pylock(lock, folder):
        text = pylock_text(lock, folder, uv)
        files[folder / PYLOCK_NAME] = text
        not_checked += unexpanded(text)

    with exclusive(folder):
        refuse_foreign_files(request)
        for path in files:
            for draft in drafts_of(path):  # left by a run that was killed
                draft.unlink()
        write_together(files)
    return tuple(files), not_checked
