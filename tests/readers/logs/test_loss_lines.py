import io
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ftenv.readers.logs.log import parse_log
from ftenv.readers.logs.losses import LossLine
from ftenv.readers.logs.stream import condense


def only_line(text):
    ((line,),) = parse_log(text).losses
    return line


@pytest.mark.parametrize(
    "text",
    [
        "{'loss': 1.5, 'grad_norm': 2.0, 'max_grad_norm': 9}",
        " 5%|#  | 1/20 [00:01<00:19]\r{'loss': '1.5', 'grad_norm': '2', 'ppl': '4.482'}\r\n",
        '{"loss": 1.5, "grad_norm": 2e0, "global_step/max_steps": "9/547"}',
        "[INFO|2025-01-01 10:00:00] logging.py:143 >> {\u2018loss\u2019: 1.5000, \u2018grad_norm\u2019: 2.0}",
        "\x1b[36m(Runner pid=7)\x1b[0m step:3 - train/loss:np.float64(1.5) - train/grad_norm:2.0",
        "iteration 5/ 100 | lm loss: 1.500000E+00 | loss scale: 1.0 | grad norm: 2.000 |",
        "Step\tTraining Loss\tgrad_norm\n10\t1.500000\t2.0\nSaving 3 4\n5\t6",
        "| Step | Training Loss | grad_norm |\n|---|---|---|\n| 10 | 1.5 | 2.0 |",
    ],
)
def test_each_form_of_a_loss_line(text):
    assert only_line(text) == LossLine(loss=1.5, grad_norm=2.0)


def test_a_table_with_evaluation():
    line = only_line("Epoch\tTraining Loss\tValidation Loss\n1\tNo log\tnan")
    assert line.loss is None
    assert math.isnan(line.eval_loss)


def test_a_policys_loss_is_marked():
    assert only_line("step:1 - actor/pg_loss:0.0 - actor/kl_loss:0.1 - actor/grad_norm:0.5").reward is not None


def test_an_earlier_epoch_starts_another_run():
    text = "".join(f"{{'loss': 1.0, 'epoch': {epoch}}} " for epoch in (0.1, 0.2, 0.1))
    assert [len(run) for run in parse_log(text).losses] == [2, 1]


@settings(max_examples=25, derandomize=True)
@given(st.floats(), st.sampled_from(["{!r}", "'{:.4g}'", "{:.6E}"]))
def test_any_figure_is_read_as_it_was_written(figure, form):
    written = form.format(figure)
    assert repr(only_line(f"{{'loss': {written}}}").loss) == repr(float(written.strip("'")))


@settings(max_examples=25, derandomize=True)
@given(st.lists(st.sampled_from(["Step Training Loss", "loss:", "nan", "1.", "-", "e9", "|", "}", " ", "\n"])))
def test_any_text_is_accepted(pieces):
    assert all(parse_log("".join(pieces)).losses)


def test_losses_in_the_middle_of_a_long_log_are_sampled(monkeypatch):
    monkeypatch.setattr("ftenv.readers.logs.stream._CHUNK", 2**9)
    noise = "a sampled completion\n" * 25
    steps = [f"{{'loss': {1.5 if step < 400 else math.nan}, 'epoch': {step}}}\n{noise}" for step in range(600)]
    text = noise * 2 + "Gradient Accumulation steps = 4\n" + "".join(steps) + noise * 5
    kept = condense(io.BytesIO(text.encode()), "log")
    (run,) = parse_log(kept).losses
    assert 32 <= len(run) <= 65
    assert run[0].loss == 1.5
    assert math.isnan(run[-1].loss)
    assert "Accumulation steps = 4" in kept
