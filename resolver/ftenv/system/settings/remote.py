"""Fetching a requirements or constraints file that another includes by its URL."""

import io

from ftenv.core.errors import UnreachableError
from ftenv.core.files import read_stream
from ftenv.core.secrets.text import scrub
from ftenv.core.secrets.variables import expand
from ftenv.system.settings.tools import pip_settings

_TIMEOUT_SECONDS = 60


def fetch_text(url: str) -> str:
    """Return the text at `url`, trusting the certificates that pip trusts."""
    # These take long to import, and few files include a URL.
    import requests
    from urllib3.exceptions import HTTPError

    shown = scrub(url)
    verify = pip_settings().cert or True
    try:
        with requests.get(expand(url), verify=verify, stream=True, timeout=_TIMEOUT_SECONDS) as reply:
            if not reply.ok:
                raise UnreachableError(f"{shown} answers {reply.status_code} {reply.reason}")
            reply.raw.decode_content = True
            reply.raw.auto_close = False
            return read_stream(io.BufferedReader(reply.raw), shown)
    except (requests.RequestException, HTTPError) as error:
        raise UnreachableError(f"{shown} cannot be fetched: {type(error).__name__}") from None
