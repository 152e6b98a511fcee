"""The steps of `doctor`: read, judge, suppress, and perhaps fix and judge again."""

from __future__ import annotations

import datetime
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ftenv.commands.address import address_of
from ftenv.commands.database import open_database
from ftenv.commands.doctor.examine import Examination, examine, examine_reports
from ftenv.commands.doctor.request import DoctorReporter, DoctorRequest, DoctorResult
from ftenv.commands.doctor.suppress import suppress
from ftenv.core.errors import InputError
from ftenv.core.files import read_stream, read_text
from ftenv.database.database import Database
from ftenv.judge.fixes.wording import with_checked_fixes
from ftenv.readers.config import CONFIG_NAME, Config, read_config
from ftenv.system.interpreters.interpreter import Interpreter, inspect_interpreter, interpreter_from
from ftenv.system.interpreters.probe import Probe

if TYPE_CHECKING:
    from ftenv.commands.doctor.work import Work


def run_steps(request: DoctorRequest, probe: Probe | None, reporter: DoctorReporter) -> DoctorResult:
    """`probe` is asking the live environment what it has. Without it, the request's reports are judged."""
    database = open_database(request.matrices)
    # ftenv.toml says how this project trains. Its target is left out: doctor looks at this machine.
    if probe and request.features is None:
        config = read_config(Path(CONFIG_NAME))
        named_features = config.features
    else:
        config = _optional_config(reporter)
        named_features = None if request.features is None else tuple(request.features)
    features = database.features.expand(named_features or ())
    work = _read_work(request, config if probe else Config(), database)
    examiner = _Examiner(request, config, features, work, database, reporter)

    if probe:
        reporter.detail(f"Asking {probe.executable} for its packages")
        examination = examiner.live(interpreter_from(probe.executable, probe.output()))
    else:
        examination = examiner.pasted()
    result = DoctorResult(examination, database)
    if not request.fix:
        return result

    from ftenv.commands.doctor.fix import offer_fix

    reporter.before_fix(result)
    torch_index = os.environ.get("FTENV_TORCH_INDEX") or config.torch_index
    fix = offer_fix(examination, database, torch_index, reporter, yes=request.yes)
    if fix.is_applied and examination.executable:
        examination = examiner.live(inspect_interpreter(examination.executable))
    return DoctorResult(examination, database, fix)


@dataclass(frozen=True)
class _Examiner:
    request: DoctorRequest
    config: Config
    features: frozenset[str]
    work: Work | None
    database: Database
    reporter: DoctorReporter

    def live(self, interpreter: Interpreter) -> Examination:
        examination = examine(interpreter, self.request.flags, self.features, self.database, self.work)
        if self.request.deep:
            from ftenv.commands.doctor.deep import with_imports, with_sources

            with self.reporter.working("Importing"):
                examination = with_imports(examination, interpreter.executable, self.database, self.request.timeout)
            with self.reporter.working("Reading other packages"):
                examination = with_sources(examination, interpreter.executable, self.database, self.request.timeout)
        return self._conclude(examination)

    def pasted(self) -> Examination:
        texts = {str(path): read_text(path) for path in self.request.report_files}
        if self.request.report_stream:
            texts["standard input"] = read_stream(self.request.report_stream, "standard input")
        self.reporter.detail(f"Read {' and '.join(texts)}")
        return self._conclude(examine_reports(texts, self.request.flags, self.features, self.database, self.work))

    def _conclude(self, examination: Examination) -> Examination:
        """Take out what is suppressed, and check the fixes of the rest against the whole environment."""
        environment = examination.environment
        contracts = self.database.contracts_of(environment.packages)
        self.reporter.detail(
            f"Judged {len(environment.packages)} packages by {len(self.database.rules)} rules and "
            f"{len(contracts)} contracts, for {examination.target.describe()}"
        )
        report, suppressions = suppress(examination.report, self.config.suppress, datetime.date.today())
        report = with_checked_fixes(report, environment, examination.target, self.database)
        if examination.executable:
            address = address_of(examination.executable, environment)
            report = replace(report, findings=tuple(map(address.put_on, report.findings)))
        return replace(examination, report=report, suppressions=suppressions)


def _optional_config(reporter: DoctorReporter) -> Config:
    try:
        return read_config(Path(CONFIG_NAME))
    except InputError as error:
        reporter.progress(f"Going on without {CONFIG_NAME} and its suppressions: {error}")
        return Config()


def _read_work(request: DoctorRequest, config: Config, database: Database) -> Work | None:
    scripts = request.scripts or [Path(name) for name in config.scripts or ()]
    models = request.models or config.models or ()
    configs = request.configs or [Path(name) for name in config.configs or ()]
    if not (configs or scripts or models) and request.dataset_rows is None:
        return None
    from ftenv.commands.doctor.work import read_work

    return read_work(replace(request, scripts=scripts, configs=configs, models=models), database)
