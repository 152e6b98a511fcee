"""Judging an environment, live or pasted."""

from ftenv.doctor._deep import with_imports
from ftenv.doctor._examine import Diagnosis, conclude, examine, examine_reports

__all__ = ["Diagnosis", "conclude", "examine", "examine_reports", "with_imports"]
