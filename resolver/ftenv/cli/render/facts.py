"""What several commands print of the environment and the database."""

import datetime
from typing import TYPE_CHECKING, Any

from ftenv.cli.output import Output
from ftenv.core.record import to_data

if TYPE_CHECKING:
    from ftenv.core.environment import Environment
    from ftenv.core.target import Target

_OLD_AFTER_DAYS = 60


def environment_data(environment: "Environment", target: "Target") -> dict[str, Any]:
    return {
        "python": target.python,
        "driver": target.driver,
        **to_data(target),
        "packages": to_data(environment.packages),
        "features": sorted(environment.features),
        "host": to_data(environment.host),
    }


def age_data(date: datetime.date | None) -> dict[str, Any]:
    """`date` is the day on which the database ends."""
    if date is None:
        return {"date": None, "age_days": None, "old": True}
    days = (datetime.date.today() - date).days
    return {"date": to_data(date), "age_days": days, "old": days > _OLD_AFTER_DAYS}


def say_if_old(date: datetime.date | None, output: Output) -> None:
    age = age_data(date)
    if not age["old"]:
        return
    state = f"is {age['age_days']} days old, and knows no release after {date}" if date else "has no contracts"
    output.say(f"The database {state}. Run `ftenv update`.", "yellow")
