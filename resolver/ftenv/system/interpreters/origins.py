"""Reads where an installed package came from, if not from an index."""

import msgspec

from ftenv.core.installation import Origin


class _Folder(msgspec.Struct):
    editable: bool = False


class _Repository(msgspec.Struct):
    vcs: str = "git"
    commit_id: str = ""


class _DirectUrl(msgspec.Struct):
    url: str
    dir_info: _Folder | None = None
    vcs_info: _Repository | None = None


def origin_from(direct_url: str) -> Origin | None:
    """Return the origin in the text of a direct_url.json (PEP 610), or None if the text is not one."""
    try:
        record = msgspec.json.decode(direct_url, type=_DirectUrl)
    except msgspec.DecodeError:
        return None
    if record.vcs_info:
        return Origin(f"{record.vcs_info.vcs}+{record.url}@{record.vcs_info.commit_id}")
    editable = record.dir_info is not None and record.dir_info.editable
    return Origin(record.url, editable=editable)
