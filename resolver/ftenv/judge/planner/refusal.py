"""Why no plan exists, from the SAT solver's core."""

from collections.abc import Sequence

from ftenv.core.errors import NoSolutionError
from ftenv.core.finding import Finding
from ftenv.judge.planner.clash import Reason
from ftenv.judge.planner.knowledge import Knowledge
from ftenv.judge.planner.model import Choice, Model
from ftenv.judge.planner.preferences import settle_the_rest

_MOST_CAUSES_SHOWN = 6


class RefusalError(NoSolutionError):
    """The goal cannot be met."""

    def __init__(
        self,
        message: str,
        findings: Sequence[Finding] = (),
        *,
        conflict: Sequence[str] = (),
        knowledge: Knowledge | None = None,
    ) -> None:
        super().__init__(message, findings)
        self.conflict = tuple(conflict)
        """The packages whose limits cannot all hold."""
        self.knowledge = knowledge
        """What it follows from, or None if it is uv's or pip-tools' refusal."""


def refusal(knowledge: Knowledge) -> RefusalError:
    """Return the refusal of a goal that has no plan. No limit can be left out of its conflict, and no cause."""
    goal = knowledge.goal
    model = knowledge.model
    limits = [model.limits[name] for name in reversed(goal.by_importance(model.limits))]
    conflict = model.smallest_core(limits, given=model.facts) or []
    causes = model.smallest_core(model.facts, given=conflict) or []

    findings = _findings(knowledge, [*conflict, *causes])
    shown = {finding.id for finding in findings}
    causes.sort(key=lambda cause: cause.kind != "code")  # the user's own lines are what they can change
    texts = [cause.text for cause in causes if cause.kind != "request" and cause.subject not in shown]
    lines = [f"no stack keeps these requirements and works on {goal.target.describe()}"]
    lines += [f"  {text}" for text in texts[:_MOST_CAUSES_SHOWN]]
    if len(texts) > _MOST_CAUSES_SHOWN:
        lines.append(f"  and {len(texts) - _MOST_CAUSES_SHOWN} more facts of these kinds")
    names = sorted(cause.subject for cause in conflict)
    return RefusalError("\n".join(lines), findings, conflict=names, knowledge=knowledge)


def _findings(knowledge: Knowledge, core: Sequence[Reason]) -> list[Finding]:
    """Return the evaluator's own words for the core's findings, on the newest versions that the rest of it allows."""
    ids = {cause.subject for cause in core if cause.kind == "finding"}
    if not ids:
        return []
    kept = {cause for cause in core if cause.kind != "finding"}
    clashes = [clash for clash in knowledge.musts if clash.cause in kept]
    choice = Choice(Model(knowledge.catalog.domains, clashes))
    choice.avoid(clash for clash in knowledge.musts if clash.cause.kind == "request")
    choice.avoid([knowledge.builds.off_the_users_index()])
    settle_the_rest(choice, knowledge.goal.by_importance(knowledge.catalog.domains))

    report = knowledge.goal.objections(knowledge.catalog.environment(choice.plan()))
    return [finding for finding in report.findings if finding.id in ids]
