import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ftenv.core.indexes import Indexes
from ftenv.core.reporter import Reporter
from ftenv.system import download as downloading


def test_two_threads_download_at_once(monkeypatch):
    both_are_writing = threading.Barrier(2, timeout=10)

    def chunks(url, _indexes):
        both_are_writing.wait()
        yield url.encode()
        both_are_writing.wait()

    def download(url):
        hashes = (f"sha256:{hashlib.sha256(url.encode()).hexdigest()}",)
        return downloading.download(url, hashes, Indexes(), Reporter())

    monkeypatch.setattr(downloading, "_chunks", chunks)
    urls = [Path(name).absolute().as_uri() for name in ("left.whl", "right.whl")]
    with ThreadPoolExecutor(2) as pool:
        files = list(pool.map(download, urls))
    assert [file.read_text() for file in files] == urls
