"""The edge where ftenv looks at a real machine, or builds a target from flags."""

from ftenv.machine._detect import Machine, detect
from ftenv.machine._flags import NAME_A_TARGET, TargetFlags, resolve_target
from ftenv.machine._interpreter import Interpreter, inspect, interpreter_from
from ftenv.machine._origins import origin_from
from ftenv.probe import activated_python, active_python, probe_source, venv_python

__all__ = [
    "NAME_A_TARGET",
    "Interpreter",
    "Machine",
    "TargetFlags",
    "activated_python",
    "active_python",
    "detect",
    "inspect",
    "interpreter_from",
    "origin_from",
    "probe_source",
    "resolve_target",
    "venv_python",
]
