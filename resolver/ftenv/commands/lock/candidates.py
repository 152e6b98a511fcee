"""Going from a candidate lock that failed to the next one."""

from collections.abc import Sequence
from dataclasses import dataclass

from ftenv.commands.lock.locker import Locker
from ftenv.commands.lock.request import LockResult
from ftenv.core.errors import NoSolutionError
from ftenv.core.finding import Finding
from ftenv.core.lock import Lock
from ftenv.judge.planner.goal import Exclusion


@dataclass(frozen=True)
class CandidateFailure:
    """Why a candidate was not seen to work."""

    text: str
    ways_out: Sequence[Exclusion] = ()
    """The steps that may lead to one that does, the likeliest first."""
    findings: Sequence[Finding] = ()


def next_proposal(
    locker: Locker, failed: Lock, failure: CandidateFailure, exclusions: Sequence[Exclusion]
) -> tuple[LockResult, Exclusion] | None:
    """Return a lock that takes the first way out that leads to one, and that step."""
    for exclusion in failure.ways_out:
        try:
            proposal = locker.propose([*exclusions, exclusion])
        except NoSolutionError:
            continue
        if proposal.lock.relaxed == failed.relaxed and proposal.lock.packages != failed.packages:
            return proposal, exclusion
    return None
