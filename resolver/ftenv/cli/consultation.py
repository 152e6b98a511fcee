"""What `ftenv doctor` does once its words are parsed."""

import os
from collections.abc import Sequence
from pathlib import Path

from ftenv.cli import options as opt
from ftenv.cli.diagnosis import diagnosis_data, diagnosis_markdown, show
from ftenv.cli.output import Output, age_data
from ftenv.commands.doctor.deep import with_imports
from ftenv.commands.doctor.examine import Examination, conclude, examine, examine_reports
from ftenv.core.errors import InputError
from ftenv.core.files import read_stdin, read_text
from ftenv.core.target_flags import TargetFlags
from ftenv.database.database import load_database
from ftenv.readers.config import CONFIG_NAME, Config, read_config
from ftenv.system.interpreters.interpreter import Interpreter, inspect_interpreter, interpreter_from
from ftenv.system.interpreters.probe import Probe


def consult(
    source: Probe | Sequence[str],
    flags: TargetFlags,
    *,
    features: Sequence[str],
    as_json: bool,
    matrices: Path | None,
    configs: Sequence[Path],
    script: Path | None,
    dataset_rows: int | None,
    deep: bool,
    timeout: int,
    fix: bool,
    yes: bool,
    form: opt.Style,
) -> int:
    """`source` is a live environment, or the names of reports."""
    style, database = opt.style(form, as_json), load_database(matrices)
    output = Output(as_json=style == "json", as_markdown=style == "markdown")
    # ftenv.toml says how this project trains. Its target is left out: doctor looks at this machine.
    named = opt.features(features)
    needs_config = named is None and isinstance(source, Probe)
    config = read_config(Path(CONFIG_NAME)) if needs_config else _optional_config(output)
    in_use = database.features.expand((config.features if needs_config else named) or ())
    plan = None
    if configs or script or dataset_rows is not None:
        from ftenv.readers.run.plan import read_plan

        plan = read_plan(configs, script, dataset_rows, database.packages)

    def judge(subject: Interpreter | Sequence[str]) -> Examination:
        if isinstance(subject, Interpreter):
            found = examine(subject, flags, in_use, database, plan)
            if deep:
                with output.working("Importing"):
                    found = with_imports(found, subject.executable, database, timeout)
        else:
            found = examine_reports(_read(subject), flags, in_use, database, plan)
        found = conclude(found, config.suppress, database)
        if style == "text":
            show(found, output)
        return found

    subject = interpreter_from(source.executable, source.output()) if isinstance(source, Probe) else source
    diagnosis, extra = judge(subject), {"database": age_data(database.date)}
    if fix:
        from ftenv.cli.fix import offer_fix

        torch_index = os.environ.get("FTENV_TORCH_INDEX") or config.torch_index
        extra["fix"] = offer_fix(diagnosis, database, output, torch_index, yes=yes)
        if extra["fix"]["applied"] and diagnosis.executable:
            output.say("\nAfter the change:", "bold")
            diagnosis = judge(inspect_interpreter(diagnosis.executable))
    output.document(diagnosis_data(diagnosis) | extra)
    if style == "markdown":
        output.result(diagnosis_markdown(diagnosis))
    output.age(database.date)
    return 1 if diagnosis.report.errors else 0


def _read(names: Sequence[str]) -> dict[str, str]:
    texts = {name: read_text(Path(name)) for name in names if name != "-"}
    if "-" in names:
        texts["standard input"] = read_stdin()
    return texts


def _optional_config(output: Output) -> Config:
    try:
        return read_config(Path(CONFIG_NAME))
    except InputError as error:
        output.progress(f"Going on without {CONFIG_NAME} and its suppressions: {error}")
        return Config()
