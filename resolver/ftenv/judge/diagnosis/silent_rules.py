"""The rules that show a sign, as far as they fit a run that raised no error."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ftenv.core.finding import Finding
from ftenv.database.rules import Rule, SilentSign
from ftenv.database.silent import read_loss_facts
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.signatures import matched_rule_finding
from ftenv.judge.evaluator.conditions import ConditionMatch, match_condition


@dataclass(frozen=True)
class ShownRule:
    """A rule that shows the sign, and of whose conditions none is false."""

    rule: Rule
    match: ConditionMatch
    finding: Finding
    is_far_fetched: bool
    """Whether it needs a rare feature or some context, of which the log has no trace."""

    @property
    def fits_versions(self) -> bool:
        return not self.match.unknown_packages

    @property
    def has_a_trace(self) -> bool:
        """Whether anything but the sign points to it: a version, its context, or its features in use."""
        uses_its_features = bool(self.rule.when.features) and not self.match.unknown_features
        return bool(self.match.spans or self.rule.context) or uses_its_features

    @property
    def support(self) -> tuple[int, ...]:
        unknown = len(self.match.unknown_features) + len(self.match.unknown_facts)
        return len(self.match.spans), -unknown, len(self.rule.when.features), self.rule.severity == "error"


def features_in_log(case: Case) -> frozenset[str]:
    """Return the features that are known to be in use, with those that the log's lines show."""
    table = case.database.features
    markers = read_loss_facts(case.database.folders).features
    shown = [name for name, patterns in markers.items() if name in table.features and case.find(*patterns)]
    return case.environment.features | table.expand(shown)


def rules_that_show(sign: SilentSign, features: frozenset[str], case: Case) -> Iterator[ShownRule]:
    """`features` are those in use."""
    table = case.database.features.features
    subject = replace(case.subject, environment=replace(case.environment, features=features))
    for rule in case.database.rules:
        match = match_condition(rule.when, subject) if sign in rule.shows else None
        if match is None:
            continue
        finding = matched_rule_finding(rule, match, subject)
        needs_rare_feature = any(table[name].rare for name in match.unknown_features)
        lacks_context = not all(case.find(pattern) for pattern in rule.context)
        yield ShownRule(rule, match, finding, is_far_fetched=needs_rare_feature or lacks_context)
