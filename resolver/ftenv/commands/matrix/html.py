"""The `matrix html` command: the database as one page."""

from dataclasses import dataclass
from pathlib import Path

from ftenv.commands.database import open_database
from ftenv.core.reporter import Reporter
from ftenv.core.writing import refuse_foreign, write_together
from ftenv.judge.overview.page import matrix_page


@dataclass(frozen=True)
class PageRequest:
    path: Path
    matrices: Path | None = None


def write_page(request: PageRequest, reporter: Reporter) -> Path:
    refuse_foreign(request.path, r"<title>[^<]* ftenv</title>", "name another file with -o")
    with reporter.working("Judging every cell"):
        page = matrix_page(open_database(request.matrices))
    write_together({request.path: page})
    return request.path
