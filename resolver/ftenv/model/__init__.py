"""The facts that flow through ftenv: what a machine is, what is installed, what is wrong."""

from ftenv.model._environment import Environment, Host
from ftenv.model._finding import (
    Category,
    Evidence,
    Finding,
    NotChecked,
    Remedy,
    Report,
    Severity,
    derived,
    reported,
)
from ftenv.model._installation import Copy, Damage, Installation, Origin, Shadow
from ftenv.model._pin import Pin
from ftenv.model._record import Record, from_data, to_data
from ftenv.model._target import Arch, Driver, Gpu, Target

__all__ = [
    "Arch",
    "Category",
    "Copy",
    "Damage",
    "Driver",
    "Environment",
    "Evidence",
    "Finding",
    "Gpu",
    "Host",
    "Installation",
    "NotChecked",
    "Origin",
    "Pin",
    "Record",
    "Remedy",
    "Report",
    "Severity",
    "Shadow",
    "Target",
    "derived",
    "from_data",
    "reported",
    "to_data",
]
