"""Prints where the modules of the packages named as arguments are, importing none of them.

The interpreter under test runs this text, so it keeps to Python 3.8 and the standard library.
"""

import sys

if __name__ == "__main__":
    sys.path = [entry for entry in sys.path if entry]  # the current folder's files are not the environment's

import json
from contextlib import suppress
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import List, Set


def top_modules(name: str) -> Set[str]:
    distribution = metadata.distribution(name)
    modules = set((distribution.read_text("top_level.txt") or "").split())
    for line in (distribution.read_text("RECORD") or "").splitlines():
        file = line.partition(",")[0]
        if file.endswith(".py") and not file.startswith("__editable__"):
            modules.add(file[: -len(".py")].partition("/")[0])
    # An editable install may list none of its files.
    return {module for module in modules if module.isidentifier()} or {name.replace("-", "_")}


def sources(name: str) -> List[str]:
    """Return the folder or the file of each top module. To find the spec of a top module runs nothing."""
    found = []
    for module in sorted(top_modules(name)):
        spec = find_spec(module)
        if spec and spec.submodule_search_locations:
            found += [folder for folder in spec.submodule_search_locations if Path(folder).is_dir()][:1]
        elif spec and spec.origin and spec.origin.endswith(".py"):
            found.append(spec.origin)
    return found


def main() -> None:
    answer = {}
    for name in sys.argv[1:]:
        with suppress(ImportError, OSError, ValueError):  # one package's metadata says nothing of the others
            answer[name] = sources(name)
    # The answer has the last line to itself, whatever a start-up hook has printed.
    print("\n" + json.dumps(answer))


if __name__ == "__main__":
    main()
