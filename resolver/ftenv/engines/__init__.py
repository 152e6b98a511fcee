"""The solvers, uv and pip-tools, behind one interface."""

from ftenv.engines._engine import ConflictError, Engine, Problem, own_python
from ftenv.engines._pip_tools import PipTools
from ftenv.engines._shipped import Shipped
from ftenv.engines._uv import Uv, files_of, hash_of, run_uv

__all__ = [
    "ConflictError",
    "Engine",
    "PipTools",
    "Problem",
    "Shipped",
    "Uv",
    "files_of",
    "hash_of",
    "own_python",
    "run_uv",
]
