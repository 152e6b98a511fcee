from pathlib import Path

import pytest

from ftenv.judge.fixes.commands import Address

PYTHON = Path("/my env/bin/python")


@pytest.mark.parametrize(
    ("text", "with_pip", "without_pip"),
    [
        ("pip install 'a<2'", "{python} -m pip install 'a<2'", "/uv pip install --python {python} 'a<2'"),
        ("python -m pip install a", "{python} -m pip install a", "/uv pip install --python {python} a"),
        (
            "pip uninstall a && pip install --no-deps b",
            "{python} -m pip uninstall a && {python} -m pip install --no-deps b",
            "/uv pip uninstall --python {python} a && /uv pip install --python {python} --no-deps b",
        ),
        (
            "Run `pip install -U a` again",
            "Run `{python} -m pip install -U a` again",
            "Run `/uv pip install --python {python} --upgrade-package=a a` again",
        ),
        (
            "uv pip install a --torch-backend cpu",
            "/uv pip install --python {python} a --torch-backend cpu",
            "/uv pip install --python {python} a --torch-backend cpu",
        ),
    ],
)
def test_each_pip_command_reaches_the_interpreter(text, with_pip, without_pip):
    quoted = "'/my env/bin/python'"
    assert Address(PYTHON, has_pip=True, uv="/uv").put_in(text) == with_pip.format(python=quoted)
    assert Address(PYTHON, has_pip=False, uv="/uv").put_in(text) == without_pip.format(python=quoted)
