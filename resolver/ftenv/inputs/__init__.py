"""Parsers for the files that users bring."""

from ftenv.config import CONFIG_NAME, Config, Resolver, Suppression, read_config
from ftenv.inputs._any import read_file
from ftenv.inputs._pins import Listed, parse_pin, read_pins
from ftenv.inputs._pyproject import read_pyproject, required_python
from ftenv.inputs._python import PythonLimit, allowed_pythons, nearest_python, read_python_version
from ftenv.inputs._requirements import read_requirements
from ftenv.inputs._specs import read_listed, read_spec
from ftenv.inputs._wanted import Source, Wanted

__all__ = [
    "CONFIG_NAME",
    "Config",
    "Listed",
    "PythonLimit",
    "Resolver",
    "Source",
    "Suppression",
    "Wanted",
    "allowed_pythons",
    "nearest_python",
    "parse_pin",
    "read_config",
    "read_file",
    "read_listed",
    "read_pins",
    "read_pyproject",
    "read_python_version",
    "read_requirements",
    "read_spec",
    "required_python",
]
