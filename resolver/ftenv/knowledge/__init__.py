"""The database in `matrices/`, loaded and checked against its schemas."""

from ftenv.knowledge._builds import (
    COMPANIONS,
    Assembler,
    BitsandbytesBuild,
    CompanionBuild,
    Kernels,
    TorchBuild,
    TritonBuild,
)
from ftenv.knowledge._contracts import Contract, Coverage, Covered, Kind, Mined
from ftenv.knowledge._folders import bundled
from ftenv.knowledge._hardware import Family, GpuModel, Hardware, Instance, Toolkit, words
from ftenv.knowledge._knowledge import Knowledge, load
from ftenv.knowledge._lint import lint
from ftenv.knowledge._parsed import read_one
from ftenv.knowledge._releases import Release
from ftenv.knowledge._reproductions import REPRODUCTIONS_NAME, Reproduction, Reproductions
from ftenv.knowledge._rules import Condition, Feature, Features, GpuNeed, Prebuilt, Rule
from ftenv.knowledge._stacks import CORE, SmokeRun, Stack
from ftenv.knowledge._symptoms import PLACEHOLDER, Confidence, Symptom, literals

__all__ = [
    "COMPANIONS",
    "CORE",
    "PLACEHOLDER",
    "REPRODUCTIONS_NAME",
    "Assembler",
    "BitsandbytesBuild",
    "CompanionBuild",
    "Condition",
    "Confidence",
    "Contract",
    "Coverage",
    "Covered",
    "Family",
    "Feature",
    "Features",
    "GpuModel",
    "GpuNeed",
    "Hardware",
    "Instance",
    "Kernels",
    "Kind",
    "Knowledge",
    "Mined",
    "Prebuilt",
    "Release",
    "Reproduction",
    "Reproductions",
    "Rule",
    "SmokeRun",
    "Stack",
    "Symptom",
    "Toolkit",
    "TorchBuild",
    "TritonBuild",
    "bundled",
    "lint",
    "literals",
    "load",
    "read_one",
    "words",
]
