from dataclasses import replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from ftenv.core.environment import Environment
from ftenv.core.finding import Finding, Remedy, Report
from ftenv.core.installation import Installation
from ftenv.database.database import load_database
from ftenv.judge.evaluator.evaluate import evaluate
from ftenv.judge.fixes.change import Change, changed
from ftenv.judge.fixes.commands import install_command
from ftenv.judge.fixes.repair import Repairer
from ftenv.judge.fixes.wording import with_checked_fixes
from support.judge import ids, target
from support.runs import plan, trainer


def case(pins, *, features=(), requires=None, variants=None, **flags):
    database = load_database()
    packages = {name: Version(version) for name, version in (pin.split("==") for pin in pins.split())}
    installation = None
    if requires:
        installation = Installation({name: (Requirement(line),) for name, line in requires.items()})
    features = database.features.expand(features)
    environment = Environment(packages, variants=variants, features=features, installation=installation)
    return environment, target(**flags), database


def smallest_change(findings, *facts):
    return Repairer(*facts, findings).smallest_change(findings)


def fixed(environment, machine, database):
    """Return the change for all the errors, which must really clear them."""
    errors = evaluate(environment, machine, database).errors
    assert errors
    change = smallest_change(errors, environment, machine, database)
    after = changed(environment, change, machine, database)
    assert evaluate(after, machine, database).errors == ()
    return {name: line.removeprefix(name).removeprefix("==") for name, line in change.requirements.items()}


def from_a_log(*remedies):
    return Finding("seen", "error", "version", "title", "cause", "Move it.", ("transformers",), (), remedies)


def test_the_nearest_release_that_works():
    assert fixed(*case("torch==2.5.1 transformers==4.46.2", features=["fsdp"])) == {"transformers": "4.46.3"}


def test_a_release_with_a_fault_of_its_own_is_passed_over():
    facts = case("torch==2.5.1 transformers==4.46.1", features=["ddp"])
    change = smallest_change([from_a_log(Remedy("transformers", SpecifierSet(">4.46.1")))], *facts)
    assert change.pins["transformers"] > Version("4.46.2")


def test_what_was_compiled_against_torch_moves_with_it():
    change = fixed(
        *case("torch==2.5.1 torchvision==0.20.1 triton==3.1.0 bitsandbytes==0.44.1", gpu="B200", driver="570")
    )
    assert change.keys() == {"torch", "torchvision", "bitsandbytes"}


def test_a_companion_comes_from_torchs_index():
    facts = case("torch==2.6.0+cu118 torchvision==0.20.1+cu118")
    assert fixed(*facts) == {"torchvision": "0.21.0+cu118"}
    command = install_command(Change({"torchvision": Version("0.21.0+cu118")}), facts[0])
    assert command == "uv pip install torchvision==0.21.0+cu118 --torch-backend cu118"


def test_the_tag_of_an_installed_default_wheel_is_not_an_index():
    facts = case("torch==2.6.0+cu124 torchvision==0.20.1+cu124", variants={"torch": "cu124", "torchvision": "cu124"})
    assert fixed(*facts) == {"torchvision": "0.21.0"}


def test_another_build_of_the_same_release_is_reinstalled():
    facts = case("torch==2.5.1+cpu", gpu="A100", driver="550")
    assert fixed(*facts) == {"torch": "2.5.1"}
    command = install_command(Change({"torch": Version("2.5.1")}), facts[0])
    assert command.endswith("torch==2.5.1 --reinstall-package torch")


def test_a_vendors_torch_stays():
    assert fixed(*case("torch==2.2.0a0+81ea7a4 numpy==2.0.2")) == {"numpy": "1.26.4"}


def test_declared_requirements_are_kept():
    pins = "torch==2.5.1 transformers==4.46.2 mine==1"
    requires = {"mine": "transformers<=4.46.2"}
    assert fixed(*case(pins, features=["fsdp"], requires=requires)) == {"transformers": "4.46.1"}


def test_there_may_be_no_way_out():
    environment, *rest = case("torch==2.2.0a0+81ea7a4 numpy==2.0.2 mine==1", requires={"mine": "numpy>=2"})
    facts = replace(environment, complete=True), *rest
    assert "no versions were found" in with_checked_fixes(evaluate(*facts), *facts).errors[0].fix


def test_a_missing_package_is_added():
    change = smallest_change([from_a_log(Remedy("scipy", SpecifierSet(), install=True))], *case("torch==2.1.2"))
    assert change.requirements == {"scipy": "scipy"}


def test_a_finding_that_cannot_be_seen_to_clear_gets_no_change():
    assert smallest_change([from_a_log()], *case("transformers==4.46.1")) is None


def test_what_cannot_be_cleared_does_not_hold_up_the_rest():
    facts = case("torch==2.2.2 numpy==2.0.2 transformers==4.44.2")
    hopeless = from_a_log(Remedy("transformers", SpecifierSet(">99")))
    findings = [hopeless, *evaluate(*facts).errors]
    change, cleared = Repairer(*facts, findings).repair(findings)
    assert change.pins == {"numpy": Version("1.26.4")}
    assert ids(cleared) == ["torch-numpy2-unavailable"]


def test_the_errors_share_one_command_which_is_added_once():
    facts = case("torch==2.2.2 numpy==2.0.2 transformers==4.46.2", features=["fsdp"])
    report = with_checked_fixes(Report(evaluate(*facts).errors), *facts)
    commands = {error.fix.rpartition(": ")[2] for error in report.errors}
    assert len(report.errors) > 1
    assert len(commands) == 1
    assert "transformers==4.46.3" in commands.pop()
    assert with_checked_fixes(report, *facts) == report


def test_no_fix_goes_back_to_before_the_feature():
    facts = case("bitsandbytes==0.40.0")
    (warning,) = (each for each in evaluate(*facts).warnings if each.id == "bitsandbytes-4bit-keeps-activations")
    assert smallest_change([warning], *facts).pins == {"bitsandbytes": Version("0.43.2")}


def test_a_finding_of_the_run_does_not_block_a_fix():
    environment, machine, database = case("torch==2.5.1", gpu="T4", driver="550")
    environment = environment.with_run(plan(trainer("bf16=True")), machine)
    older_torch = Finding("seen", "error", "version", "t", "c", "f", remedies=(Remedy("torch", SpecifierSet("<2.3")),))
    change = smallest_change([older_torch], environment, machine, database)
    assert change.pins == {"torch": Version("2.2.2")}
    after = changed(environment, change, machine, database)
    assert "run-bf16-unsupported" in ids(evaluate(after, machine, database).errors)


def test_what_the_new_release_requires_moves_with_it():
    pins = "torch==2.5.1 transformers==4.33.3 tokenizers==0.13.3 accelerate==1.15.0"
    assert fixed(*case(pins)) == {"tokenizers": "0.19.0", "transformers": "4.40.0"}


def test_an_unlisted_package_gets_a_range_that_suits_all_who_require_it():
    finding = from_a_log(Remedy("datasets", SpecifierSet("==2.15.0")))
    facts = case("datasets==2.16.1 dill==0.4.0 mine==1", requires={"mine": "dill>=0.3.5"})
    change = smallest_change([finding], *facts)
    assert install_command(change, facts[0]) == "pip install datasets==2.15.0 'dill>=0.3.5,<0.3.8'"
    assert (
        smallest_change([finding], *case("datasets==2.16.1 dill==0.4.0 mine==1", requires={"mine": "dill>=0.4"}))
        is None
    )


def test_a_companion_of_another_cuda_is_reinstalled_from_torchs_index():
    assert fixed(*case("torch==2.5.1+cu118 torchvision==0.20.1+cu124")) == {"torchvision": "0.20.1+cu118"}


def test_companions_follow_torch_to_another_index():
    change = fixed(*case("torch==2.7.1 torchvision==0.22.1", gpu="B200", driver="570"))
    assert change == {"torch": "2.7.1+cu128", "torchvision": "0.22.1+cu128"}


def test_versions_that_an_installer_refuses_are_not_offered_again():
    facts = case("torch==2.5.1 transformers==4.46.2", features=["fsdp"])
    errors = evaluate(*facts).errors
    repairer = Repairer(*facts, errors)
    repairer.refuse(repairer.smallest_change(errors).pins)
    assert repairer.smallest_change(errors).pins == {"transformers": Version("4.47.1")}


def test_a_finding_names_no_versions_but_the_planners():
    facts = case("torch==2.5.1 torchvision==0.20.1 bitsandbytes==0.44.1", gpu="B200", driver="570")
    report = with_checked_fixes(evaluate(*facts), *facts)
    (fix,) = (finding.fix for finding in report.findings if finding.id == "torch-gpu-unsupported")
    assert fix.startswith("Upgrade torch to 2.7.0+cu128. Checked against")
    assert fix.count("pip install") == 1


def test_a_pasted_list_ends_with_no_broken_requirement():
    change = fixed(*case("torch==2.2.2 numpy==2.0.2 transformers==4.44.2 tokenizers==0.20.0"))
    assert change == {"numpy": "1.26.4", "tokenizers": "0.19.1"}


def test_a_package_whose_undeclared_needs_have_their_own():
    assert fixed(*case("liger-kernel==0.5.9 transformers==4.52.2")) == {"liger-kernel": "0.5.10"}
