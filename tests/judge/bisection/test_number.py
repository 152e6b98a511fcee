import math
import random

import pytest

from ftenv.core.errors import InputError
from ftenv.judge.bisection.number import WatchedNumber

FORMS = ["loss={}", "{{'loss': {}, 'epoch': 1.0}}", "{{'loss': '{}'}}", '"loss": {}', "loss  =  {}", "loss: tensor({})"]
NOISE = ["eval_loss=7", "loss_scale=8", "losses: 9", "the loss is going down", "loss: inferred"]


def test_the_last_number_after_the_label_is_read():
    watched = WatchedNumber.parse("loss", "0")
    for seed in range(100):
        generator = random.Random(seed)
        numbers = [generator.choice([1, -1]) * generator.random() * 10 ** generator.randint(-9, 3) for _ in range(2)]
        lines = [generator.choice(FORMS).format(number) for number in numbers]
        output = generator.choice(["\n", "\r", "\r\n"]).join([*lines, *generator.sample(NOISE, 3)])
        assert watched.last_in(output) == numbers[-1], output


def test_a_label_is_plain_text_and_colours_do_not_hide_it():
    assert WatchedNumber.parse("loss (a+b)", "0").last_in("\x1b[1mloss (a+b)\x1b[0m: 2.5") == 2.5
    assert WatchedNumber.parse("l.ss", "0").last_in("loss 2.5") is None
    assert math.isnan(WatchedNumber.parse("loss", "0").last_in("loss 1\nloss NaN"))


@pytest.mark.parametrize(
    ("tolerance", "number", "agrees"),
    [("0.5", 10.4, True), ("0.5", 9.4, False), ("10%", 9.1, True), ("1%", 10.4, False), ("1e9", math.nan, False)],
)
def test_tolerance(tolerance, number, agrees):
    assert WatchedNumber.parse("loss", tolerance).agrees(number, 10) == agrees


@pytest.mark.parametrize("tolerance", ["", "-1", "nan", "inf", "1,5", "%"])
def test_a_tolerance_is_a_distance(tolerance):
    with pytest.raises(InputError, match="--tolerance"):
        WatchedNumber.parse("loss", tolerance)
