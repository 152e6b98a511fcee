"""The draft rule for what a search found."""

import datetime
from collections.abc import Sequence

from ftenv.commands.bisect.ends import Ends, Pins
from ftenv.commands.bisect.request import Culprit
from ftenv.core.pin import Pin
from ftenv.core.secrets.text import scrub
from ftenv.core.versions import release_of
from ftenv.judge.changes.packages import moves_between
from ftenv.judge.drafts.draft import BadReleases, BothSides, Draft, Fault, draft_rule


def draft_for(culprits: Sequence[Culprit], good: Pins, bad: Pins, fault: Fault, ends: Ends, where: str) -> Draft | None:
    """`good` and `bad` are the closest two stacks that were run. Return None if no range tells them apart."""
    ranges = [_bad_releases(culprit, ends) for culprit in culprits]
    if None in ranges:
        return None
    moves = moves_between(good, bad)
    moved = {move.name for move in moves}
    sides = BothSides(
        bad=[_requirement(move.after) for move in moves if move.after],
        good=[_requirement(move.before) for move in moves if move.before],
        shared=[_requirement(pin) for name, pin in sorted(bad.items()) if name not in moved],
        python=str(ends.uv.target.python),
        date=datetime.date.today(),
        seen_by=f"ftenv bisect on {where}",
    )
    return draft_rule([each for each in ranges if each], fault, sides)


def _bad_releases(culprit: Culprit, ends: Ends) -> BadReleases | None:
    """The range reaches from the first release that failed to the bad end's."""
    move = culprit.move
    if move.after is None:
        return BadReleases(move.name, None)
    first = move.after.version
    last = ends.bad[move.name].version
    good = move.before.version if move.before else None
    if first is None or last is None or (good and release_of(good) == release_of(first)):
        return None
    return BadReleases(move.name, min(first, last), max(first, last))


def _requirement(pin: Pin) -> str:
    """A script's metadata takes neither -e nor a bare URL."""
    return scrub(f"{pin.name} @ {pin.url}") if pin.url else pin.requirement
