from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ftenv.core.errors import InputError
from ftenv.core.indexes import Indexes
from ftenv.core.requirements import Requirements
from ftenv.readers.requirements.formats import read_file
from ftenv.readers.requirements.notebook import has_installs
from support.notebooks import write_notebook
from support.wheels import build_project

GIT = "git+https://example.test/team/peft.git"


def read(*cells):
    return read_file(write_notebook(*cells))


def lines(wanted):
    return [str(each) for each in (*wanted.requirements, *wanted.sources)]


def notes(wanted):
    return [f"{each.subject}: {each.reason}" for each in wanted.unread]


@pytest.mark.parametrize(
    "cell",
    [
        "!pip install peft>=0.5 trl",
        "%pip install -qqqU 'peft>=0.5' \"trl\" # it's for LoRA",
        "! pip3 -q install peft >= 0.5 trl --progress-bar off --no-cache-dir",
        "pip install peft>=0.5 trl",
        "!python -m pip install --upgrade pip peft>=0.5 trl >/dev/null 2>&1",
        "!{sys.executable} -m pip install peft>=0.5 trl &> log.txt",
        "!/opt/conda/bin/python3.10 -m pip install peft>=0.5 trl | tail -n 1",
        "!uv pip install --system --python 3.11 peft>=0.5 trl",
        "%uv add peft>=0.5 trl",
        "!apt-get install -y git && MAX_JOBS=4 sudo -H pip install peft>=0.5; pip install trl>log || true",
        "%%capture\n!pip install \\\n  peft>=0.5 \\\n  trl \\",
        "%%bash\nset -e\nif true; then pip install peft>=0.5 \\\n trl; fi",
        "try:\n    import peft\nexcept ImportError:\n    !pip install peft>=0.5\xa0trl",
        "if IN_COLAB:\n    !pip install peft>=0.5 trl",
        "subprocess.check_call([sys.executable, '-m', 'pip', 'install', 'peft>=0.5'])\nos.system('pip install trl')",
    ],
)
def test_installs_as_people_write_them(cell):
    wanted = read(cell)
    assert lines(wanted) == ["peft>=0.5", "trl"]
    assert notes(wanted) == []


@pytest.mark.parametrize(
    "cell",
    [
        "import peft",
        "md:!pip install peft",
        "# !pip install peft",
        "print('pip install peft')",
        "!echo pip install peft",
        "!pip show install",
        "!pip install --dry-run peft",
        "!pip install -U pip uv",
    ],
)
def test_a_notebook_with_no_installs_asks_for_nothing(cell):
    assert read(cell) == Requirements()
    assert not has_installs(Path("nb.ipynb"))


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        (["install peft==0.4", "install PEFT==0.5"], ["PEFT==0.5"]),
        (["install peft==0.4", "install peft"], ["peft==0.4", "peft"]),
        (["install peft==0.4", "install -U peft"], ["peft"]),
        (["install peft==0.4", "install 'peft>=0.5'"], ["peft>=0.5"]),
        (["install peft[a]==0.4", "install peft==0.5"], ["peft[a]==0.5"]),
        (["install peft==0.4", f"install {GIT}@main"], [f"{GIT}@main"]),
        (["install peft==0.4", f"install peft @ {GIT}"], [f"peft @ {GIT}"]),
        ([f"install {GIT}", "install peft"], ["peft", GIT]),
        ([f"install {GIT}", "install peft==0.4"], ["peft==0.4"]),
        ([f"install {GIT}#egg=other", "install peft==0.4"], ["peft==0.4", f"{GIT}#egg=other"]),
        ([f"install {GIT} trl", "uninstall -y Peft"], ["trl"]),
        (["uninstall peft -y", "install peft"], ["peft"]),
    ],
)
def test_what_later_commands_leave_of_earlier_ones(commands, expected):
    assert lines(read(*(f"!pip {command}" for command in commands))) == expected


@pytest.mark.parametrize(
    ("test", "taken"),
    [
        ('"COLAB_" not in "".join(os.environ)', "first"),
        ("'google.colab' in sys.modules", "second"),
        ("not IN_KAGGLE", "first"),
        ("IN_COLAB or IN_KAGGLE", "second"),
        ("find_spec('google.colab') is None", "first"),
        ("find_spec('torch') is None or IN_COLAB", "first"),
        ("major >= 8", "first"),
    ],
)
def test_one_branch_is_taken(test, taken):
    wanted = read(f"if {test}:\n  !pip install first\nelse:\n  !pip install second\n!pip install always")
    assert lines(wanted) == [taken, "always"]
    other = 4 if taken == "first" else 2
    assert notes(wanted) == [
        f"nb.ipynb, cell 1, line {other}: it is left out, for the installs in another branch of its `if`"
    ]


@pytest.mark.parametrize(
    ("command", "note"),
    [
        ("pip install trl {xformers}", "{xformers} is left out: it is known only when the notebook runs"),
        ("pip install trl {a if b else c}", "{a if b else c} is left out: it is known only when the notebook runs"),
        ('pip install trl "torch==$V"', "torch==$V is left out: it is known only when the notebook runs"),
        ("pip install trl $(cat a b)", "$(cat a b) is left out: it is known only when the notebook runs"),
        ("pip install trl; pip install ours -i $INDEX", "it is left out: its index is known only when"),
        ("pip install trl -r cloned/requirements.txt", "cloned/requirements.txt is left out: it is not here"),
        ("pip install trl; cd cloned && pip install -e .", "-e . is left out: it is not here"),
        ("pip install trl peft=0.4", "'peft=0.4' is not a requirement (pins are written with ==)"),
        ("pip install trl; pip install -Z peft", "it is left out: option -Z not recognized"),
        ("pip install trl --no-deps", "--no-deps is not followed"),
        ("pip install trl && conda install -y mpi4py", "conda's packages stay out of the lock"),
        ("pip install trl -i https://pytorch.example.test/whl/cu121", "PyTorch's index is passed over"),
    ],
)
def test_what_cannot_be_followed_is_listed(command, note):
    wanted = read("md:text", f"import os\n!{command}")
    assert lines(wanted) == ["trl"]
    assert wanted.indexes == Indexes()
    (listed,) = notes(wanted)
    assert listed.startswith(f"nb.ipynb, cell 2, line 2: {note}")


def test_a_note_holds_no_secret():
    wanted = read("!pip install git+https://me:hunter2hunter2@example.test/{repo}")
    assert "hunter2" not in notes(wanted)[0]
    assert "example.test/{repo}" in notes(wanted)[0]


def test_files_are_found_from_where_the_command_runs():
    project = build_project(Path("repo"), "ours")
    Path("repo/requirements.txt").write_text("peft==0.4\ntrl")
    Path("repo/limits.txt").write_text("numpy<2")
    cells = [
        "%%writefile more.txt\ndatasets",
        "!pip install -r ./more.txt",
        "!cd elsewhere && ls",
        "%cd ..",
        "!pip install -qr requirements.txt -c limits.txt -e .",
        "!pip install peft==0.5",
    ]
    path = write_notebook(*cells, name="repo/notebooks/nb.ipynb")
    wanted = read_file(path)
    assert lines(wanted) == ["datasets", "peft==0.5", "trl", f"-e {project.resolve().as_uri()}"]
    assert list(map(str, wanted.constraints)) == ["numpy<2"]
    assert has_installs(path)


def test_a_fault_in_an_included_file_names_its_line():
    Path("requirements.txt").write_text("trl\npeft=0.4")
    with pytest.raises(InputError, match=r"requirements\.txt, line 2"):
        read("!pip install -r requirements.txt")


def test_an_option_of_one_install_does_not_take_the_index_from_the_others():
    private = "!pip install ours --pre --only-binary :all: -i https://ours.test/simple"
    assert read(private).indexes == Indexes(index_url="https://ours.test/simple", pre=True, only_binary=(":all:",))
    both = read(private, "!pip install trl --extra-index https://more.test")
    assert both.indexes == Indexes(extra_index_urls=("https://ours.test/simple", "https://more.test"))
    assert notes(both) == ["nb.ipynb: --pre is not followed, since only some of the installs have it"]


@pytest.mark.lengthy
def test_a_notebook_is_locked_and_goes_stale(ftenv, lock):
    write_notebook("!pip install -q left transformers==4.45.2", "!pip install -U transformers==4.49.0 {extra}")
    pins = lock("-r", "nb.ipynb", "--gpu", "cpu")
    assert pins["transformers"] == "4.49.0"
    assert pins["left"] == "1.0"
    assert "not checked: nb.ipynb, cell 2, line 1: {extra} is left out" in lock.last.out
    assert ftenv("lock", "--check").status == 0
    write_notebook("!pip install left right transformers==4.49.0")
    assert "right is new" in ftenv("lock", "--check").out


PIECES = [
    *"     '\"\\{}$()`&|;<>#@=[]\0\t",
    *("peft", "==1", ">=", "-r", "-e", "-i", "-f", "-C", "--", "--x=", "-m", "cd ", "pip ", "install ", GIT, "a" * 300),
]


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(pieces=st.lists(st.sampled_from(PIECES), max_size=10))
def test_no_command_stops_the_others_from_being_read(pieces):
    wanted = read("!pip install " + "".join(pieces), "!pip install trl==0.9")
    assert "trl==0.9" in lines(wanted)
