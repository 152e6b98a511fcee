"""A run, and the features that its files show."""

from dataclasses import dataclass, field
from functools import cached_property

from ftenv.core.finding import NotChecked
from ftenv.core.run.features import ruled_out, signs
from ftenv.core.run.run import Run
from ftenv.core.run.setting import Setting
from ftenv.core.target import Target


@dataclass(frozen=True)
class RunPlan:
    run: Run = field(default_factory=Run)
    unread: tuple[NotChecked, ...] = ()

    @cached_property
    def signs(self) -> dict[str, Setting]:
        return signs(self.run)

    @property
    def features(self) -> frozenset[str]:
        """Those that are certain to be in use."""
        return frozenset(feature for feature, sign in self.signs.items() if sign.sure)

    @property
    def hinted(self) -> frozenset[str]:
        """The features that the files show a sign of, and leave open."""
        return frozenset(self.signs) - self.features

    def features_on(self, target: Target) -> frozenset[str]:
        """With DataParallel, which depends on the machine."""
        wrapped = self.run.dataparallel(target)
        return self.features | {"dataparallel"} if wrapped and wrapped.sure else self.features

    def unused_on(self, target: Target) -> frozenset[str]:
        """The features that are certain not to be in use."""
        unused = set(ruled_out(self.run, self.signs))
        if self.run.chosen_gpus and self.run.chosen_gpus.sure and len(self.run.gpus(target) or ()) == 1:
            unused.add("dataparallel")
        return frozenset(unused - self.signs.keys())
