"""Requests that follow the user's pip and uv settings."""

from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from ftenv.core.indexes import Indexes
from ftenv.system.download import PASSING_FAULTS, login_for, verification_for
from ftenv.system.settings.tools import pip_settings, uv_settings

_TIMEOUT = 120


def index_settings() -> Indexes:
    return pip_settings() | uv_settings()


class IndexSession(requests.Session):
    """It has the user's login, certificates and trusted hosts, and tries again after a passing fault."""

    def __init__(self) -> None:
        super().__init__()
        self._settings = index_settings()
        retry = Retry(2, backoff_factor=0.2, status_forcelist=PASSING_FAULTS, raise_on_status=False)
        for scheme in ("http://", "https://"):
            self.mount(scheme, HTTPAdapter(max_retries=retry))

    def request(self, method: str, url: Any, *args: Any, **options: Any) -> requests.Response:
        address = urlsplit(str(url))
        options["auth"] = None if address.username else login_for(address, self._settings)
        options["verify"] = verification_for(address, self._settings)
        options["timeout"] = options.get("timeout") or _TIMEOUT
        return super().request(method, url, *args, **options)
