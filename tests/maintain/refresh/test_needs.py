from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.markers import Marker

from ftenv.core.errors import FtenvError
from ftenv.core.target import Target
from ftenv.database.declared import Need
from ftenv.maintain.refresh.needs import needs_of

comparisons = st.sampled_from(
    [
        *('python_version < "3.11"', 'python_full_version >= "3.10.0"', '"3.12" <= python_version'),
        *('sys_platform == "win32"', '"linux" in sys_platform', 'platform_system not in "Darwin Windows"'),
        *('platform_machine == "x86_64"', 'platform_machine != "x86_64"', 'implementation_name == "pypy"'),
        *('extra == "left"', 'extra == "Right_Hand"'),
    ]
)
markers = st.recursive(
    comparisons,
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or"]), inner),
    max_leaves=5,
)


@given(markers, markers)
def test_the_rows_hold_exactly_where_the_wheel_of_that_architecture_says(on_x86, on_arm):
    declared = {"x86_64": on_x86, "aarch64": on_arm}
    needs = needs_of({arch: {0: [f"torch ; {marker}"]} for arch, marker in declared.items()})
    for arch, python, extra in product(declared, ["3.9", "3.10", "3.12"], ["", "left", "right-hand"]):
        machine = Target(arch=arch, python=python).markers
        expected = any(Marker(declared[arch]).evaluate({**machine, "extra": each}) for each in ("", extra))
        asked = [need for need in needs if need.under in ("", extra)]
        assert any(not need.marker or Marker(need.marker).evaluate(machine) for need in asked) == expected


@given(st.dictionaries(st.integers(8, 14), st.booleans(), min_size=1))
def test_a_line_holds_for_the_pythons_whose_wheels_have_it(has_line):
    needs = needs_of({"x86_64": {minor: ["setuptools"] if has else [] for minor, has in has_line.items()}})
    for minor, has in has_line.items():
        machine = Target(arch="x86_64", python=f"3.{minor}").markers
        assert any(not need.marker or Marker(need.marker).evaluate(machine) for need in needs) == has


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Fs_Spec[HTTP] (<2, >=1.4.0)", {Need("fs-spec", "", ">=1.4.0,<2", ("http",))}),
        ("torch (>=1.9.*)", {Need("torch", "", ">=1.9")}),
        ("torch!=2.0.*", {Need("torch", "", "!=2.0.*")}),
        ('torch; platform_machine == "x86_64" or platform_machine == "aarch64"', {Need("torch", "")}),
        ('torch; sys_platform == "darwin"', set()),
        ("torch @ https://files.example/torch.whl", set()),
        ('torch>=>1; extra == "old"', set()),
    ],
)
def test_one_line(line, expected):
    assert needs_of({"x86_64": {0: [line]}, "aarch64": {0: [line]}}) == expected


def test_an_unreadable_requirement_is_not_passed_over():
    with pytest.raises(FtenvError, match="torch>=>1"):
        needs_of({"x86_64": {0: ["torch>=>1"]}})
