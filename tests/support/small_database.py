"""Seeded random databases and goals, small enough for every combination of releases to be tried.

`base` and `tuner` are core packages, `kernel` is an optional one, and `app` builds on them and is not mined.
"""

import datetime
import random
from dataclasses import dataclass, field

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.finding import derived
from ftenv.core.pin import Pin
from ftenv.core.requirements import Requirements
from ftenv.core.target import Gpu, Target
from ftenv.database.builds import TorchBuild
from ftenv.database.contracts import Contract, Mined
from ftenv.database.database import Database, load_database
from ftenv.database.declared import Declared, Files, Need
from ftenv.database.packages import Packages
from ftenv.database.rules import Condition, Feature, Features, Rule
from ftenv.database.stacks import SmokeRun, Stack
from ftenv.judge.planner.goal import Goal

NAMES = ("torch", "base", "tuner", "kernel", "app")
CORE = ("torch", "base", "tuner")
TODAY = datetime.date(2026, 1, 1)
FEATURES = {
    "kernel": Feature("Named after its package", packages=("kernel",)),
    "fused": Feature("Implies another", implies=("kernel",)),
    "accumulation": Feature("Needs no package"),
    "sharding": Feature("Needs no package"),
    "packing": Feature("Rare", rare=True),
    "resume": Feature("Rare, but for errors", rare="except-errors"),
}
_VERSIONS = ("1.0", "1.1", "1.1.1", "1.2", "2.0", "2.1", "3.0")
_GAPS = (5, 20, 60, 60, 200, 400, 800)
_KERNELS = {"11.8": "60 70 80", "12.4": "70 80 90", "13.0": "80 90 120"}
_EVIDENCE = (derived("chance"),)


@dataclass(frozen=True)
class Release:
    day: datetime.date
    requires: dict[str, SpecifierSet]
    extras: dict[str, SpecifierSet] = field(default_factory=dict)
    """The range of another package under the extra of that name."""
    python: str = ""
    has_wheel: bool = True
    has_sdist: bool = True
    is_yanked: bool = False


@dataclass(frozen=True)
class _DatabaseInMemory(Database):
    listings: dict[str, Declared] = field(default_factory=dict)
    stacks: tuple[Stack, ...] = ()
    sweeps: tuple = ()
    declared_packages: frozenset[str] = frozenset()

    def declared(self, package):
        return self.listings.get(package)


class World:
    """`releases` is the truth, from which the database is made."""

    def __init__(self, seed):
        self.seed = seed
        self.random = random.Random(seed)
        self.names = [name for name in NAMES if name in CORE or self.chance(0.7)]
        self.versions = {name: self._versions(name) for name in self.names}
        self.features = {name: each for name, each in FEATURES.items() if self._has_packages_for(name)}
        self.releases = {name: self._releases(name) for name in self.names}
        self.builds = [build for version in self.versions["torch"] for build in self._builds(version)]
        self.database = self._database()
        self.goal = self._goal()

    def chance(self, probability):
        return self.random.random() < probability

    def values(self, name):
        """Return all that can be installed under the name: for torch, each build."""
        return [build.version for build in self.builds] if name == "torch" else list(self.releases[name])

    def release(self, name, version):
        return self.releases[name][Version(version.public) if version.local else version]

    def span(self, name, *, for_a_rule=False):
        """Return a range that has some of the package's releases. A rule may not use `~=`."""
        versions = self.versions[name]
        low, high = sorted(self.random.sample(versions, 2))
        some = self.random.choice(versions)
        spans = [f">={high}", f">{low}", f"<{high}", f"<={low}", f">={low},<{high}", f"!={some}", f"=={some}"]
        spans += [f"=={some.major}.*"] if for_a_rule else [f"=={some.major}.*", f"~={some}"]
        return SpecifierSet(self.random.choice(spans))

    # The packages

    def _versions(self, name):
        most = 3 if name in ("torch", "kernel", "app") else 5
        return sorted(map(Version, self.random.sample(_VERSIONS, self.random.randint(2, most))))

    def _has_packages_for(self, feature):
        return "kernel" in self.names or feature not in ("kernel", "fused")

    def _releases(self, name):
        day = TODAY
        releases = {}
        for version in reversed(self.versions[name]):
            day -= datetime.timedelta(self.random.choice(_GAPS))
            is_late_patch = version.micro and self.chance(0.5)
            releases[version] = self._release(name, TODAY if is_late_patch else day)
        return dict(sorted(releases.items()))

    def _release(self, name, day):
        requires = {}
        extras = {}
        for other in self.names:
            is_below = NAMES.index(other) < NAMES.index(name)
            if other != name and self.chance(0.45 if is_below else 0.04):
                requires[other] = self.span(other) if self.chance(0.6) else SpecifierSet()
            elif other not in (name, "torch") and self.chance(0.08):
                extras[other] = self.span(other)
        if name == "torch":
            return Release(day, requires, is_yanked=self.chance(0.05))
        return Release(
            day,
            requires,
            extras,
            python=self.random.choice([">=3.12", "<3.12"]) if self.chance(0.1) else "",
            has_wheel=self.chance(0.85),
            has_sdist=self.chance(0.85),
            is_yanked=self.chance(0.08),
        )

    def _builds(self, version):
        default, other = self.random.sample(sorted(_KERNELS), 2)
        cudas = {version: default}
        if self.chance(0.6):
            cudas[Version(f"{version}+cu{other.replace('.', '')}")] = other
        python = SpecifierSet("<3.12" if self.chance(0.1) else ">=3.9")
        day = self.releases["torch"][version].day
        for tagged, cuda in cudas.items():
            yield TorchBuild(tagged, "x86_64", day, python, Version(cuda), _KERNELS[cuda], evidence=_EVIDENCE)

    # The database

    def _database(self):
        mined = [name for name in self.names if name != "app"]
        floors = {name: self.versions[name][1] for name in mined if name != "torch" and self.chance(0.15)}
        wheels_only = tuple(name for name in self.names if self.chance(0.2))
        return _DatabaseInMemory(
            hardware=load_database().hardware,
            packages=Packages(CORE, (), CORE, (), wheels_only, (), {}, {}),
            torch=tuple(sorted(self.builds, key=lambda build: (not build.is_default, build.version))),
            companions={},
            triton=(),
            bitsandbytes=(),
            features=Features(self.features, {}, floors),
            rules=tuple(self._rule(number) for number in range(self.random.randint(2, 9))),
            mined={name: self._mined(name) for name in mined},
            listings={name: self._listing(name) for name in self.names},
            stacks=tuple(self._stack(number) for number in range(self.random.randint(0, 6))),
            declared_packages=frozenset(self.names),
        )

    def _listing(self, name):
        """Releases that declare the same share a line, as they do in the real files."""
        files = []
        declaring = {}
        for version, release in self.releases[name].items():
            wheels = "any:3.0+" if release.has_wheel else "aarch64/2.17:3.9+ x86_64/2.17:3.8"
            files.append(Files(str(version), release.python, wheels, release.has_sdist))
            for other, span in release.requires.items():
                declaring.setdefault((other, str(span), ""), []).append(str(version))
            for other, span in release.extras.items():
                declaring.setdefault((other, str(span), other), []).append(str(version))
        needs = [Need(other, " ".join(runs), span, under=extra) for (other, span, extra), runs in declaring.items()]
        days = {str(version): release.day for version, release in self.releases[name].items()}
        yanked = [str(version) for version, release in self.releases[name].items() if release.is_yanked]
        return Declared(TODAY, days, tuple(files), tuple(needs), tuple(yanked))

    def _ranges(self, names):
        count = self.random.choice([1, 1, 1, 2])
        return {name: tuple(self.span(name, for_a_rule=True) for _ in range(count)) for name in names}

    def _rule(self, number):
        first, second, third = self.random.sample(self.names, 3)
        when = Condition(
            packages=self._ranges([first, second] if self.chance(0.5) else [first]),
            missing=(third,) if third != "torch" and self.chance(0.15) else (),
            features=tuple(self.random.sample(sorted(self.features), self.random.choice([0, 1, 1, 2]))),
            python=SpecifierSet(">=3.12") if self.chance(0.1) else None,
            capability=SpecifierSet("<8") if self.chance(0.1) else None,
        )
        severity = self.random.choice(["error", "error", "warning", "warning", "warning", "info"])
        effect = self.random.choice(["crash", "crash", "wrong-result", "wrong-result", "slow", None])
        return Rule(f"rule-{number}", severity, "version", f"bug {number}", "c", "f", when, _EVIDENCE, effect=effect)

    def _mined(self, name):
        contracts = []
        other = self.random.choice([each for each in self.names if each != name])
        if self.chance(0.2):
            contracts.append(Contract("import", f"{other}.thing", other, name, self._ranges([name, other])))
        elif other != "torch" and self.chance(0.12):
            contracts.append(Contract("undeclared", other, other, name, self._ranges([name])))
        days = {version: release.day for version, release in self.releases[name].items()}
        return Mined(TODAY, days, contracts=tuple(contracts))

    def _stack(self, number):
        names = [name for name in self.names if name in CORE or self.chance(0.7)]
        packages = {name: self.random.choice(self.values(name)[-3:]) for name in names}
        return Stack(f"stack-{number}", self._runs_on_gpus(number), packages)

    def _runs_on_gpus(self, number):
        """They have a generator of their own, so that a seed's other draws do not depend on them."""
        own = random.Random(f"{self.seed} {number}")
        capabilities = own.sample(["7.0", "8.0", "9.0"], own.choice([0, 1, 1, 2]))
        return tuple(
            SmokeRun(TODAY, "cuda x1", "3.11", "x86_64", ("single",), capability=Version(each)) for each in capabilities
        )

    # The goal

    def _goal(self):
        named = [name for name in self.names if self.chance(0.55)]
        requirements = [Requirement(f"{name}{self._limit(name)}") for name in named]
        others = [name for name in self.names if name not in named and self.chance(0.2)]
        constraints = [Requirement(f"{name}{self._limit(name)}") for name in others]
        kept = []
        if self.chance(0.3):
            kept = [Pin(name, self.random.choice(self.values(name))) for name in self.names if self.chance(0.8)]
        ids = [each.id for each in (*self.database.rules, *self.database.contracts)]
        return Goal(
            wanted=Requirements(tuple(requirements), constraints=tuple(constraints)),
            features=self.database.features.expand(name for name in self.features if self.chance(0.12)),
            target=self._target(),
            database=self.database,
            kept=tuple(kept),
            upgrading=frozenset(pin.name for pin in kept if self.chance(0.15)),
            latest=self.chance(0.1),
            allowed=frozenset(each for each in ids if self.chance(0.07)),
            as_of=TODAY - datetime.timedelta(self.random.choice([30, 100, 300])) if self.chance(0.12) else None,
        )

    def _limit(self, name):
        if self.chance(0.5):
            return ""
        return f"=={self.random.choice(self.values(name))}" if self.chance(0.5) else str(self.span(name))

    def _target(self):
        capability = self.random.choice(["7.0", "8.0", "8.0", "8.0", "9.0", None])
        gpus = (Gpu(f"GPU {capability}", Version(capability)),) if capability else ()
        driver = self.random.choice([None, None, "535.183.01", "580.65.06", "580.65.06"])
        return Target(gpus, driver, None, "x86_64", Version("2.28"), self.random.choice(["3.11", "3.12"]))
