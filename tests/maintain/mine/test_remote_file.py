import random
from zipfile import ZipFile

import pytest
import requests

from ftenv.maintain.mine import remote_file
from ftenv.maintain.mine.remote_file import RemoteFile
from support.servers import serve


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("remote")
    (root / "files").mkdir()
    with ZipFile(root / "files/big.zip", "w") as archive:
        for number in range(50):
            archive.writestr(f"{number}.py", f"value = {number}")
        archive.writestr("kernels.so", random.Random(0).randbytes(100_000))
    with serve(root) as server:
        yield server


@pytest.fixture
def remote(server, monkeypatch):
    monkeypatch.setattr(remote_file, "_BLOCK", 4096)
    server.requests.clear()
    with requests.Session() as session:
        yield RemoteFile(f"{server.url}/files/big.zip", (server.root / "files/big.zip").stat().st_size, session)


def test_any_part_reads_as_it_does_on_disk(server, remote):
    data = (server.root / "files/big.zip").read_bytes()
    chance = random.Random(1)
    for _ in range(200):
        start = chance.choice([chance.randrange(len(data) + 10), 4096 * chance.randrange(20)])
        size = chance.choice([0, 1, 4096, chance.randrange(20_000)])
        remote.seek(start)
        assert remote.read(size) == data[start : start + size]


def test_sources_that_lie_side_by_side_take_one_request(server, remote):
    with ZipFile(remote) as archive:
        server.requests.clear()
        assert [archive.read(f"{number}.py") for number in range(50)] == [b"value = %d" % n for n in range(50)]
    assert len(server.requests) == 1


def test_a_server_that_ignores_the_range_is_an_error(server):
    with requests.Session() as session, pytest.raises(requests.RequestException, match="range requests"):
        RemoteFile(f"{server.url}/200/big.zip", 100, session).read(10)
