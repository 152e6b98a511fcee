from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.versions import NEGATABLE, nearest, outside, specifier_for

versions = st.builds(lambda *parts: Version(".".join(map(str, parts))), *[st.integers(0, 3)] * 3)
clauses = st.builds("{}{}".format, st.sampled_from(sorted(NEGATABLE)), versions)


@given(st.lists(clauses, min_size=1, max_size=3), versions)
def test_the_ways_out_of_a_range_are_exactly_its_complement(parts, version):
    span = SpecifierSet(",".join(parts))
    assert (version in span) != any(version in way for way in outside(span))


def test_upgrading_is_tried_first():
    assert list(map(str, outside(SpecifierSet(">=1,<2")))) == [">=2", "<1"]


@given(st.sets(versions, min_size=1), st.sets(versions))
def test_only_admits_the_allowed_and_no_other_known_version(allowed, others):
    assert set(specifier_for(allowed, allowed | others).filter(allowed | others)) == allowed


def test_nearest_looks_up_then_down():
    known = [Version("1"), Version("3"), Version("4")]
    assert [str(nearest(Version(text), known)) for text in ("2", "3+cu121", "5")] == ["3", "3", "4"]
