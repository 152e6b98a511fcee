"""What a pasted text says of an environment."""

from dataclasses import dataclass, field, replace

from packaging.version import Version

from ftenv.core.environment import Environment, Host
from ftenv.core.finding import NotChecked
from ftenv.core.target import Target

UNCOUNTED = "number of GPUs not stated"
"""What `doctor` adds to such a target, so that its own report does not turn one model into one GPU."""


@dataclass(frozen=True)
class Pasted:
    packages: dict[str, Version | None] = field(default_factory=dict)
    variants: dict[str, str] = field(default_factory=dict)
    """Builds (cu121, cpu) that the text states apart from the version."""
    target: Target = field(default_factory=Target)
    host: Host | None = None
    """A fact that is None was not stated."""
    features: frozenset[str] = frozenset()
    formats: tuple[str, ...] = ()
    """What was recognised, in the text's order."""
    counted: bool = True
    """False when the text names the GPU's model, and not how many there are."""
    doubts: tuple[NotChecked, ...] = ()
    """What the text contradicts itself on, or says in a way that cannot be judged."""
    repeated: dict[str, list[Version]] = field(default_factory=dict)
    """The packages that a list has at several versions. In `packages`, their version is unknown."""

    @property
    def environment(self) -> Environment:
        return Environment(self.packages, variants=self.variants or None, features=self.features, host=self.host)

    @property
    def readings(self) -> list[Environment]:
        """With the first version of each repeated package, with the second, and so on: it may be two whole lists."""
        count = max(map(len, self.repeated.values()), default=1)
        environment = self.environment
        choices = [{name: each[min(at, len(each) - 1)] for name, each in self.repeated.items()} for at in range(count)]
        return [replace(environment, packages={**self.packages, **chosen}) for chosen in choices]
