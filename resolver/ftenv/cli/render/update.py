"""What `ftenv update` prints."""

import os
from typing import Any

from ftenv.cli.output import Output
from ftenv.cli.render.facts import age_data
from ftenv.core.record import to_data
from ftenv.maintain.update.command import DataInUse, UpdateRequest, UpdateResult


def render_update(request: UpdateRequest, result: UpdateResult, output: Output) -> None:
    if result.before.damage:
        advice = " Run `ftenv update` to replace it." if request.status else ""
        output.say(f"The last update is damaged: {result.before.damage}.{advice}", "yellow")
    for package, versions in result.releases.items():
        output.say(f"{package}: {', '.join(versions)}")
    for package, versions in result.yanked.items():
        output.say(f"yanked: {package} {', '.join(versions)}", "yellow")
    for filename in result.unreadable:
        output.say(f"not read: the build in {filename}, which a newer ftenv may know", "yellow")
    count = sum(len(versions) for versions in result.releases.values())
    if not request.status and not request.reset:
        output.say(f"{count} new release(s)" if count else "No new release", "bold")
    _say_in_use(result.after, output)

    output.document(
        {
            "database": _in_use_data(result.after),
            "previous": _in_use_data(result.before),
            "releases": to_data(result.releases),
            "yanked": to_data(result.yanked),
            "unreadable": list(result.unreadable),
        }
    )


def _say_in_use(in_use: DataInUse, output: Output) -> None:
    stamp = in_use.stamp
    output.say(f"In use: {stamp.origin} data, with the releases up to {stamp.date}", "bold")
    output.say(f"  {in_use.folder}\n  {stamp.digest}", "dim")
    if stamp.origin != "bundled":
        output.say(f"The bundled data ends on {in_use.bundled_date}. `ftenv update --reset` goes back to it.")
    for folder in in_use.set_aside:
        output.say(f"Not in use: {folder}, which another version of ftenv made", "dim")
    if os.environ.get("FTENV_MATRICES"):
        output.say("Other commands put FTENV_MATRICES over this data, or in its place if that is a whole database.")


def _in_use_data(in_use: DataInUse) -> dict[str, Any]:
    return {
        **age_data(in_use.stamp.date),
        "origin": in_use.stamp.origin,
        "digest": in_use.stamp.digest,
        "folder": str(in_use.folder),
        "bundled_date": to_data(in_use.bundled_date),
        "damage": in_use.damage,
        "set_aside": [str(folder) for folder in in_use.set_aside],
    }
