from pathlib import Path

from ftenv.system.interpreters.interpreter import inspect_interpreter


def installed(place=".venv"):
    """The versions in an environment, which is named by its folder or its interpreter."""
    return {name: str(version) for name, version in inspect_interpreter(Path(place)).packages.items()}
