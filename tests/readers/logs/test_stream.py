import gzip
import io
import random

import pytest

from ftenv.core.errors import InputError
from ftenv.readers.logs.log import parse_log
from ftenv.readers.logs.stream import condense

FAILURE = 'Traceback (most recent call last):\n  File "train.py", line 7, in main\n    step()\nValueError: né\n\n'


def read(data, **options):
    return condense(io.BytesIO(data), "run.log", **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_encodings_and_line_ends_do_not_matter(encoding):
    assert read(FAILURE.replace("\n", "\r\n").encode(encoding)) == FAILURE


@pytest.mark.parametrize("data", [random.Random(0).randbytes(5000), gzip.compress(FAILURE.encode()), bytes(5000)])
def test_binary_input_is_refused(data):
    with pytest.raises(InputError, match=r"run\.log is not a text file"):
        read(data)


def test_a_hole_of_nuls_is_not_binary():
    assert "ValueError: né" in read(b"started\n" + bytes(4096) + FAILURE.encode())


@pytest.mark.parametrize(
    "filler",
    [
        "".join(f"UserWarning: sample {number} is too long, and will be cut\n" for number in range(30000)),
        "".join(f"OSError: cannot close descriptor {number} of the data loader\n" for number in range(30000)),
        "".join(f"OSError: cannot read {number:x}.jpg, so its sample is skipped\n" for number in range(30000)),
        "no line ends here " * 100000,
    ],
    ids=["warnings", "errors", "different errors", "one line"],
)
def test_a_long_log_keeps_its_ends_and_the_traceback_between(filler):
    sizes = []
    data = f"first\n{filler}\n{FAILURE}{filler}\nlast".encode()
    text = read(data, progress=sizes.append)
    assert text.startswith("first\n")
    assert text.endswith("\nlast")
    assert FAILURE in text
    assert len(text) < 1.5 * 2**20
    assert len(data) > 1.5 * 2**20
    assert sum(sizes) == len(data)


def test_an_error_inside_an_enormous_line_is_found():
    text = read(b"x " * 400000 + b"RuntimeError: deep inside " + b"y " * 800000)
    assert parse_log(text).error.summary.startswith("RuntimeError: deep inside")
