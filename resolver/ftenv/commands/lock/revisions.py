"""Keeping a git requirement at its locked commit, which the solvers do not do by themselves."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from packaging.requirements import Requirement

from ftenv.core.pin import Pin
from ftenv.core.requirements import Requirements
from ftenv.core.secrets.urls import without_login

_GIT = re.compile(r"(?P<repository>git\+\w+://[^/\s]*/[^@#\s]*)(?:@(?P<revision>[^#\s]+))?")


def at_locked_commits(wanted: Requirements, kept: Iterable[Pin], unchanged: Collection[str]) -> Requirements:
    """`unchanged` is the existing lock's requirements: one that now names another branch is let go."""
    urls = filter(None, (_GIT.match(pin.url or "") for pin in kept))
    commits = {url["repository"]: url["revision"] for url in urls}

    def pinned(url: re.Match[str]) -> str:
        commit = commits.get(without_login(url["repository"]))
        return f"{url['repository']}@{commit}" if commit else url[0]

    def line(text: str) -> str:
        return _GIT.sub(pinned, text) if without_login(text) in unchanged else text

    requirements = tuple(Requirement(line(str(each))) if each.url else each for each in wanted.requirements)
    sources = tuple(
        replace(each, url=_GIT.sub(pinned, each.url)) if without_login(str(each)) in unchanged else each
        for each in wanted.sources
    )
    return replace(wanted, requirements=requirements, sources=sources)
