"""Runs that do not fail, and what their loss lines are answered with."""

import pytest

from support.explain import cause, explained, traceback

NAN = float("nan")
FOUR_STEPS = "  Gradient Accumulation steps = 4\n"
A100 = {"gpus": [{"name": "A100", "capability": "8.0"}]}


def log(*steps, **same):
    """Each step is a loss, or a loss and a grad_norm."""
    lines = []
    for number, step in enumerate(steps, start=1):
        loss, norm = step if isinstance(step, tuple) else (step, 1.5)
        figures = {"loss": loss, "grad_norm": norm, "learning_rate": number * 1e-6, "epoch": number / 100, **same}
        lines.append(f"{figures}\n")
    return "".join(lines)


def evaluation(loss):
    return f"{ {'eval_loss': loss, 'eval_runtime': 2.0} }\n"


DIVERGED = log(1.9, 1.7, (1.8, NAN), (0.0, NAN), (0.0, NAN))
INFLATED = FOUR_STEPS + log(5.3, 5.0, 4.9) + evaluation(1.21)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (DIVERGED, "loss-not-finite"),
        (log(1.9, NAN), "loss-not-finite"),
        (log(*[(1.9, NAN)] * 3), "loss-not-finite"),
        (log(*[(1.9, NAN)] * 9, learning_rate=0.0), "loss-not-finite"),
        ("bf16=True,\n" + log(1.9, (1.8, float("inf"))), "loss-not-finite"),
        (log(1.9, 1.7) + evaluation(NAN), "eval-loss-not-finite"),
        (log((0.0, 0.0)), "loss-is-zero"),
        ("Step\tTraining Loss\n1\t0.000000\n2\t0.000000\n3\t0.000000\n", "loss-is-zero"),
        (log((1.9, 0.0), (2.0, 0.0), (1.8, 0.0)), "gradients-are-zero"),
        (log(*[(0.0, 0.0)] * 4, reward=1.0), "advantages-are-zero"),
        (INFLATED, "loss-not-divided-by-accumulation"),
        (log(5.3, 5.0, 4.9) + evaluation(1.21), "loss-not-divided-by-accumulation"),
        (FOUR_STEPS + log(5.0, 4.9, mean_token_accuracy=0.7, entropy=1.2), "loss-not-divided-by-accumulation"),
        (FOUR_STEPS + log(5.0, 4.9, token_acc=0.7), "loss-not-divided-by-accumulation"),
        (FOUR_STEPS + log(21.0, 20.0, 19.0), "loss-not-divided-by-accumulation"),
    ],
)
def test_where_no_rule_fits_the_answer_blames_no_version(text, answer):
    found = [each for each in explained(text, transformers="4.56.2") if each.severity != "info"]
    assert [each.id for each in found] == [answer]
    assert found[0].category == "config"
    assert "{seen}" not in found[0].title


@pytest.mark.parametrize(
    "text",
    [
        log(2.1, 1.7, 1.4) + evaluation(1.5),
        log((2.1, NAN), (2.1, NAN), (2.0, float("inf")), 1.9, 1.7),
        log(*[(2.1, NAN)] * 4, learning_rate=0.0),
        log(2.1, 1.7, (1.6, NAN)),
        log(0.0, 0.0, 0.0, -0.0, reward=0.4),
        log(0.0, (0.0, 0.0), (0.0, 0.0), (0.0, 0.0), reward=0.4),
        log(0.3, 0.002, 0.0, 0.0, 0.0),
        log((2.0, 0.0), (1.4, 0.0), (0.9, 0.0)),
        FOUR_STEPS + log(6.0, 2.0) + evaluation(0.5),
        FOUR_STEPS + log(10.8, 9.5, 8.1),
        FOUR_STEPS + log(2.4, 2.3, mean_token_accuracy=0.55, entropy=0.6),
        "gradient_accumulation_steps=1\n" + log(5.3, 5.0, 4.9) + evaluation(1.21),
        "loss = 0.0\nloss = 0.0\naux loss: 0.0\naux loss: 0.0\naux loss: 0.0\nloss = 0.0\n",
    ],
)
def test_a_healthy_run_gets_no_cause(text):
    assert cause(text) is None


def test_a_rule_whose_versions_fit_is_the_cause():
    found = cause(INFLATED, transformers="4.48.0")
    assert found.id == "transformers-grad-accum-loss-unscaled"
    assert found.confidence == "likely"
    assert "about 4 times eval_loss" in found.cause
    assert "pip install" in found.fix
    assert cause(DIVERGED, A100, torch="2.5.0").id == "torch-cudnn-attention-default"


def test_a_merely_high_loss_is_put_down_only_to_a_release_that_has_the_fault():
    text = FOUR_STEPS + log(7.1, 6.8, 6.5)
    assert cause(text, transformers="4.48.0").confidence == "possible"
    assert explained(text) == ()


def test_a_rule_that_lacks_only_a_version_is_a_possibility():
    found = cause(INFLATED)
    assert found.confidence == "possible"
    assert "if you have transformers==4.47.0 or ==4.48.0" in found.title


def test_the_log_shows_the_features_that_a_rule_needs():
    preference = FOUR_STEPS + log(2.7726, 2.7, **{"rewards/margins": 0.0})
    assert cause(preference, trl="0.13.0", transformers="4.49.0").id == "trl-dpo-grad-accum-unscaled"
    assert cause(INFLATED, trl="0.13.0", transformers="4.49.0").category == "config"


def test_nan_is_offered_a_rule_only_where_something_points_to_it():
    def offered(text):
        return [each.id for each in explained(text) if each.severity != "info"]

    assert offered(DIVERGED) == ["loss-not-finite"]
    under_zero2 = "Creating torch.float16 ZeRO stage 2 optimizer\n" + DIVERGED
    assert offered(under_zero2) == [
        "loss-not-finite",
        "deepspeed-zero2-overlap-buffer-reused",
        "deepspeed-zero2-overlap-memory-recycled",
    ]


def test_a_crash_comes_before_the_losses():
    found = explained(DIVERGED + traceback("torch.OutOfMemoryError: CUDA out of memory."))
    assert found[0].id == "gpu-out-of-memory"
    assert [each.severity for each in found if each.id == "loss-not-finite"] == ["info"]


def test_a_run_that_finished_is_still_judged():
    assert cause(DIVERGED + "{'train_runtime': 52.1, 'train_loss': 0.9, 'epoch': 1.0}\n").id == "loss-not-finite"
