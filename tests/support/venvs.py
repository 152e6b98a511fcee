from pathlib import Path

from ftenv.machine import inspect


def installed(place=".venv"):
    """The versions in an environment, which is named by its folder or its interpreter."""
    return {name: str(version) for name, version in inspect(Path(place)).packages.items()}
