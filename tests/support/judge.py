from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.target import Target
from ftenv.core.target_flags import TargetFlags
from ftenv.database.database import load_database
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.judge.target import resolve_target


def target(**flags):
    return resolve_target(TargetFlags(**flags), Target(), load_database().hardware)


def judge(pins, *, features=(), complete=False, host=None, variants=None, **flags):
    """The bundled database's report on pins such as "torch==2.5.1 numpy==2.0"."""
    database = load_database()
    packages = {name: Version(version) for name, version in (pin.split("==") for pin in pins.split())}
    environment = Environment(packages, complete, variants, database.features.expand(features), host)
    return evaluate(environment, target(**flags), database)


def ids(findings):
    return [finding.id for finding in findings]
