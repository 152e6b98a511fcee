"""Reading a training script into the calls that matter to a run."""

from ftenv.core.run.script import Script
from ftenv.database.packages import Packages
from ftenv.readers.code.files import SourceFile, too_deeply_nested
from ftenv.readers.run.statements import Statements


def read_script(source: SourceFile, packages: Packages) -> Script:
    """Return what the script calls and sets. It is never run."""
    reader = Statements(source)
    try:
        reader.read()
    except RecursionError:
        raise too_deeply_nested(source.label) from None
    return Script(
        file=source.label,
        calls=tuple(reader.calls),
        symbols=reader.symbols,
        environ=reader.environ,
        patchers=tuple(name.replace("-", "_") for name in packages.patchers),
    )
