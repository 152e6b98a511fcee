import time
from pathlib import Path

import pytest

from ftenv.database.database import load_database
from ftenv.readers.code.installed import read_package
from support.code import write

USE = "from transformers import AdamW\n"
GUARD = "try:\n    {}\nexcept ImportError:\n    pass\n"


def read(files, seconds=60):
    write({"plugin/__init__.py": "", **files})
    return read_package([Path("plugin").absolute()], load_database(), deadline=time.monotonic() + seconds)


@pytest.mark.parametrize(
    ("files", "odds"),
    [
        ({"__init__.py": "from .a import x", "a.py": "import plugin.b", "b.py": USE}, ["SURE"]),
        ({"a.py": USE}, ["MAYBE"]),
        ({"__init__.py": f"def f():\n    {USE}\nREGISTRY = [f]"}, []),
        ({"__init__.py": "import transformers\ndef f(): transformers.AdamW\nALL = [f]"}, ["SURE", "MAYBE"]),
        ({"__init__.py": "if TYPE_CHECKING:\n    from .a import x", "a.py": USE}, ["MAYBE"]),
        ({"__init__.py": GUARD.format(USE)}, []),
        ({"__init__.py": "if version < (5,):\n    from .a import x", "a.py": "from . import b", "b.py": USE}, []),
        ({"__init__.py": f"if __name__ == '__main__':\n    {USE}"}, []),
        ({"__init__.py": f"import shim\nshim.transformers.AdamW = 1\n{USE}"}, []),
        ({"__init__.py": f"setattr(library, 'AdamW', 1)\n{USE}"}, []),
        ({"tests/a.py": USE}, []),
    ],
)
def test_how_sure_an_import_is(files, odds):
    code = read({f"plugin/{name}": text for name, text in files.items()})
    assert [use.odds.name for use in code.uses] == odds


def test_the_packages_beside_it_are_not_its_own():
    code = read(
        {"plugin/__init__.py": f"import other\n{USE}", "transformers/__init__.py": "", "other.py": "import trl"}
    )
    assert [(use.word, use.place.brief) for use in code.uses] == [("transformers.AdamW", "plugin/__init__.py:2")]


def test_an_import_in_a_function_counts_for_a_traceback():
    write({"plugin/__init__.py": f"def f():\n    {USE}"})
    top = Path("plugin").absolute()
    code = read_package([top], load_database(), deadline=time.monotonic() + 60, first=[top / "__init__.py"])
    assert [use.odds.name for use in code.uses] == ["MAYBE"]


def test_what_is_not_read_is_counted():
    assert read({"plugin/a.py": USE + "def ("}).files_left == 1
    late = read({"plugin/a.py": USE}, seconds=-1)
    assert late.uses == ()
    assert late.files_left == 2
