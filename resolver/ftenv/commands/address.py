"""How a printed command reaches a live environment."""

import shutil
from pathlib import Path

from uv import find_uv_bin

from ftenv.core.environment import Environment
from ftenv.judge.fixes.commands import Address


def address_of(executable: Path, environment: Environment) -> Address:
    uv = "uv" if shutil.which("uv") else find_uv_bin()
    return Address(executable, has_pip="pip" in environment.packages, uv=uv)
