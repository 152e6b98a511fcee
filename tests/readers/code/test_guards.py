"""Which lines are sure to run, which may, and which have seen to versions themselves."""

import pytest

from support.code import uses

HEAD = "import inspect, sys, transformers\nfrom transformers import TrainingArguments as Args\n"


def odds(found):
    return ["maybe" if place.endswith("?") else "sure" for place in found.values()]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("try: import trl\nexcept ImportError: trl = None", []),
        ("try: import trl\nexcept (OSError, ModuleNotFoundError): import peft", []),
        ("try: import trl\nexcept: pass", []),
        ("import contextlib\nwith contextlib.suppress(ImportError): import trl", []),
        ("if TYPE_CHECKING: import trl", []),
        ("if is_trl_available(): import trl", []),
        ("try: import trl\nexcept ImportError: raise SystemExit('install trl')", ["sure"]),
        ("try: import trl\nexcept ImportError: print('install trl'); sys.exit(1)", ["sure"]),
        ("if __name__ == '__main__': import trl", ["sure"]),
        ("if args.use_trl: import trl", ["maybe"]),
    ],
)
def test_imports(script, expected):
    assert odds(uses(script, kind="import")) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("if version.parse(transformers.__version__) < V: Args(old=1)", []),
        ("if version.parse(transformers.__version__) >= V: pass\nelse: Args(old=1)", []),
        ("IS_OLD = transformers.__version__ < '4.46'\nif IS_OLD: Args(old=1)", []),
        ("known = inspect.signature(Args).parameters\nkw = {}\nif 'old' in known: kw['old'] = 1\nArgs(**kw)", []),
        ("def takes(name): return name in inspect.signature(Args).parameters\nif takes('old'): Args(old=1)", []),
        ("key = 'old' if hasattr(Args, 'old') else 'new'\nArgs(**{key: 1})", []),
        ("try: Args(old=1)\nexcept TypeError: Args(new=1)", []),
        ("try: a = Args(old=1)\nexcept Exception: a = Args(new=1)", []),
        ("try: import x; HAS = True\nexcept ImportError: HAS = False\nif HAS: Args(old=1)", []),
        ("def f():\n    if transformers.__version__ > '5': return\n    Args(old=1)\nf()", []),
        ("kw = {'old': 1}\nif transformers.__version__ > '5': kw = {}\nArgs(**kw)", []),
        ("try: Args(old=1, both=1)\nexcept TypeError: Args(new=1, both=1)", ["sure"]),
        ("if args.evaluate: Args(both=1)\nelse: Args(both=1)", ["sure"]),
        ("try: Args(old=1)\nexcept Exception: log(); raise", ["sure"]),
        ("try: Args(old=1)\nexcept KeyboardInterrupt: save()", ["sure"]),
        ("def f():\n    if args.dry: return\n    Args(old=1)\nf()", ["sure"]),
        ("def main(): Args(old=1)\nfire.Fire(main)", ["sure"]),
        ("try: Args(old=1)\nexcept Exception as error: print(error)", ["maybe"]),
        ("if args.conversion: Args(old=1)", ["maybe"]),
        ("def f(): Args(old=1)\nif args.train: f()", ["maybe"]),
        ("@app.command()\ndef train(): Args(old=1)", ["maybe"]),
    ],
)
def test_keywords(script, expected):
    assert odds(uses(HEAD + script)) == expected


def test_a_check_in_another_module_guards_too():
    files = {
        "train.py": HEAD + "from compat import IS_OLD\nif IS_OLD: Args(old=1)",
        "compat.py": "from importlib.metadata import version\nIS_OLD = version('transformers') < '4.46'",
    }
    assert uses(files) == {}
