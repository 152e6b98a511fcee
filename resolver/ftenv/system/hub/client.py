"""Asking the hub for one small file of a model."""

import time
from io import BytesIO

import requests

from ftenv.core.errors import InputError, UnreachableError
from ftenv.core.files import read_stream
from ftenv.system.hub.settings import hub_endpoint, hub_token

TIMEOUT_SECONDS = 5.0


class HubRefusalError(UnreachableError):
    """The hub answered, but not with the file."""


def fetch_text(hub_id: str, file_name: str, max_kb: int) -> str | None:
    """Return a file of the model's main branch, or None if the model is there and has no such file.

    The message of an UnreachableError is a clause that says what went wrong.
    """
    url = f"{hub_endpoint()}/{hub_id}/resolve/main/{file_name}"
    try:
        # requests follows the proxy variables, and drops the token when it is redirected to another host or port.
        with requests.get(url, auth=_with_token, stream=True, timeout=TIMEOUT_SECONDS) as reply:
            if reply.headers.get("X-Error-Code") == "EntryNotFound":
                return None
            if not reply.ok:
                raise HubRefusalError(_why_refused(reply))
            body = _read_body(reply, file_name, max_kb)
    except (OSError, ValueError) as error:  # requests' own errors, a missing CA file, and a malformed endpoint
        # The error's text holds the URL, and so perhaps a login.
        raise UnreachableError(f"the hub did not answer ({type(error).__name__})") from None
    try:
        return read_stream(BytesIO(body), f"the hub's {file_name}")
    except InputError as error:
        raise HubRefusalError(str(error)) from None


def _with_token(request: requests.PreparedRequest) -> requests.PreparedRequest:
    if token := hub_token():
        request.headers["Authorization"] = f"Bearer {token}"
    return request


def _read_body(reply: requests.Response, file_name: str, max_kb: int) -> bytes:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    body = bytearray()
    for chunk in reply.iter_content(1024):
        body += chunk
        if len(body) > max_kb * 1024:
            raise HubRefusalError(f"the hub's {file_name} is larger than the limit of {max_kb} KB")
        if time.monotonic() > deadline:
            raise TimeoutError
    return bytes(body)


def _why_refused(reply: requests.Response) -> str:
    if reply.headers.get("X-Error-Code") == "GatedRepo":
        if hub_token():
            return "it is gated, and your token has no access to it"
        return "it is gated, and no token is set"
    # Without a login, the hub answers 401 for a private model and for a missing one alike.
    if reply.status_code in (401, 404):
        return "the hub has no such model, or it is private"
    return f"the hub answered {reply.status_code}"
