"""Installing a lock."""

from ftenv.sync._fit import fit
from ftenv.sync._install import install
from ftenv.sync._venv import Installed

__all__ = ["Installed", "fit", "install"]
