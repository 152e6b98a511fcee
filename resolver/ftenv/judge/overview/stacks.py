"""Which of the stacks that trained are also known-good."""

from ftenv.core.environment import Environment
from ftenv.core.target import Target
from ftenv.database.database import Database
from ftenv.database.stacks import Stack
from ftenv.judge.evaluator.rules import wrong_results
from ftenv.judge.evaluator.subject import Subject


def is_known_good(stack: Stack, database: Database) -> bool:
    """Return whether it failed no scenario, and no rule says that it trains wrongly in any use."""
    if stack.is_flawed:
        return False
    environment = Environment(stack.packages, complete=True)
    return not wrong_results(Subject(environment, Target(), database))
