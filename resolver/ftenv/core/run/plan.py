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
    """The files that the run names, and that could not be read."""

    @cached_property
    def signs(self) -> dict[str, Setting]:
        """Each feature that the run may use, with the setting that shows it."""
        return signs(self.run)

    @property
    def features(self) -> frozenset[str]:
        """The features that are certain to be in use."""
        return frozenset(feature for feature, sign in self.signs.items() if sign.sure)

    @property
    def hinted(self) -> frozenset[str]:
        """The features that the files show a sign of, and leave open."""
        return frozenset(self.signs) - self.features

    def features_on(self, target: Target) -> frozenset[str]:
        """Return the certain features, with DataParallel if this machine makes it certain too."""
        dataparallel = self.run.dataparallel(target)
        if dataparallel and dataparallel.sure:
            return self.features | {"dataparallel"}
        return self.features

    def unused_on(self, target: Target) -> frozenset[str]:
        """Return the features that are certain not to be in use on this machine."""
        unused = set(ruled_out(self.run, self.signs))
        chosen = self.run.chosen_gpus
        if chosen and chosen.sure:
            gpus = self.run.gpus(target) or ()
            if len(gpus) == 1:
                unused.add("dataparallel")
        return frozenset(unused - self.signs.keys())
