"""A list of pins is held against what the database says that their releases declare."""

import pytest

from support.judge import ids, judge


def broken(pins):
    return [name for name in ids(judge(pins).warnings) if name.startswith("requirement-")]


@pytest.mark.parametrize(
    ("user", "bad", "good"),
    [
        ("transformers==4.57.1", "huggingface-hub==1.0.0", "huggingface-hub==0.36.0"),
        ("transformers==4.40.2", "tokenizers==0.15.2", "tokenizers==0.19.1"),
        ("peft==0.14.0", "huggingface-hub==0.24.7", "huggingface-hub==0.25.0"),
        ("accelerate==1.2.0", "torch==1.9.0", "torch==2.6.0a0+nv24.12"),
    ],
)
def test_a_release_outside_a_declared_range_is_a_warning(user, bad, good):
    assert broken(f"{user} {bad}") == [f"requirement-{user.split('==')[0]}-{bad.split('==')[0]}"]
    assert broken(f"{user} {good}") == []


@pytest.mark.parametrize(
    "pins",
    [
        "transformers==4.57.1",
        "transformers==4.57.1 deepspeed==0.8.0",
        "transformers==4.58.0.dev0 huggingface-hub==1.0.0",
        "torchvision==0.20.0+ours torch==2.6.0",
    ],
    ids=["an unlisted package", "a range under an extra", "a development build", "a vendor's build"],
)
def test_what_a_list_cannot_show_is_no_warning(pins):
    assert broken(pins) == []
