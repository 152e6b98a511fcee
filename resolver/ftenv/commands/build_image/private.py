"""What a private network means for a build: addresses that must stay out of the image, and certificates."""

import hashlib
import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from ftenv.core.errors import InputError
from ftenv.core.files import read_text
from ftenv.core.folders import cache_folder
from ftenv.core.indexes import Indexes
from ftenv.core.lock import Lock
from ftenv.core.writing import write_together
from ftenv.system.settings.tools import pip_settings, uv_settings


def is_private(lock: Lock, indexes: Indexes) -> bool:
    """Whether any file comes from elsewhere than the default index and PyTorch's.

    A credential can sit in any part of such a URL, or in .netrc, and the classic builder has no secrets. So those
    files are fetched on this machine, and Docker never sees a URL.
    """
    everything = indexes | uv_settings()
    links = set(everything.find_links) - (set() if lock.request.torch_index else set(lock.torch_links))
    odd = any(not re.fullmatch(r"https://[\w./-]+", link) for link in lock.torch_links)
    return everything.names_an_index or bool(links) or odd or any(pin.url for pin in lock.packages)


def without_addresses(text: str, lock: Lock) -> str:
    """Of each URL on a host that the lock fetches from, only an archive's name or a commit stays."""
    indexes = lock.indexes
    sources = [indexes.index_url, *indexes.extra_index_urls, *indexes.find_links, *(pin.url for pin in lock.packages)]
    hosts = {urlsplit(source).hostname for source in sources if source}

    def cut(url: re.Match[str]) -> str:
        place = urlsplit(url[0])
        kept = re.search(r"[^/]+\.(whl|zip|tar\.gz)$|@[0-9a-f]{40}$", place.path)
        return f"{place.scheme}://removed.invalid/{kept[0] if kept else ''}" if place.hostname in hosts else url[0]

    return re.sub(r"\b(?:https?|ssh)://[^\s\"'\\]+", cut, text)


def certificates(bundle: Path | None) -> str | None:
    """Those in `bundle`, else in the user's usual one; and only those, as a PEM file may hold a private key too."""
    usual = pip_settings().cert or os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("SSL_CERT_FILE")
    bundle = bundle or (Path(usual) if usual and not Path(usual).is_dir() else None)
    if bundle is None:
        return None
    found = re.findall(r"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----", read_text(bundle))
    if not found:
        raise InputError(f"{bundle} holds no PEM certificate; for a DER file, use `openssl x509 -inform der`")
    return "".join(f"{line.strip()}\n" for certificate in found for line in certificate.splitlines())


def trusting(bundle: Path | None) -> Indexes:
    """`bundle` for the tools on this machine, which read only plain ASCII."""
    if not (bundle and (text := certificates(bundle))):
        return Indexes()
    clean = cache_folder() / f"ca-{hashlib.sha256(text.encode()).hexdigest()[:16]}.pem"
    write_together({clean: text})
    return Indexes(cert=str(clean))
