"""A large file on the index, of which only the parts that are read get fetched."""

import io
from http import HTTPStatus

import requests

# A wheel keeps its sources side by side, so one request of this size brings a hundred of them.
_BLOCK = 512 * 2**10
_TIMEOUT = 120


class RemoteFile(io.RawIOBase):
    """Fetches whole blocks by range requests, each at most once."""

    def __init__(self, url: str, size: int, session: requests.Session) -> None:
        self._url = url
        self._size = size
        self._session = session
        self._position = 0
        self._blocks: dict[int, bytes] = {}

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}
        self._position = origins[whence] + offset
        return self._position

    def read(self, size: int = -1) -> bytes:
        start = self._position
        end = self._size if size < 0 else min(start + size, self._size)
        if end <= start:
            return b""
        numbers = range(start // _BLOCK, (end - 1) // _BLOCK + 1)
        missing = [number for number in numbers if number not in self._blocks]
        if missing:
            self._fetch(missing[0], missing[-1])
        data = b"".join(self._blocks[number] for number in numbers)
        self._position = end
        skipped = start % _BLOCK
        return data[skipped : skipped + end - start]

    def _fetch(self, first: int, last: int) -> None:
        end = min((last + 1) * _BLOCK, self._size)
        headers = {"Range": f"bytes={first * _BLOCK}-{end - 1}"}
        with self._session.get(self._url, headers=headers, stream=True, timeout=_TIMEOUT) as reply:
            reply.raise_for_status()
            if reply.status_code != HTTPStatus.PARTIAL_CONTENT:
                raise requests.RequestException("it does not answer range requests")
            data = reply.content
        for number in range(first, last + 1):
            offset = (number - first) * _BLOCK
            self._blocks[number] = data[offset : offset + _BLOCK]
