"""An error that the run got over is not why it failed."""

import pytest

from support.explain import cause, traceback

OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"
IN_TRAINING = traceback(OOM, "train.py:<module>:trainer.train()", "transformers/trainer.py:train:return loop()")
ELSEWHERE = traceback(OOM, "train.py:<module>:probe(model)")
STEPS = "{'loss': 1.2, 'epoch': 0.5}\n{'loss': 0.9, 'epoch': 1.0}\n"
END = "{'train_runtime': 61.2, 'train_loss': 1.0}\n"
BAR = "100%|##########| 20/20 [01:01<00:00,  3.05s/it]\n"
KILLED = "ERROR:torch.distributed.elastic.multiprocessing.api:failed (exitcode: -9) local_rank: 0\n"


@pytest.mark.parametrize(
    "log",
    [
        IN_TRAINING + STEPS + END,
        IN_TRAINING + END,
        f"{OOM}\n{STEPS}{END}",
        f"{OOM}\nINFO: Training finished.\n",
        f"{ELSEWHERE}Retrying with batch size 4\n{STEPS}{END}",
        ELSEWHERE + BAR + END,
        f"{traceback('OSError: [Errno 28] No space left on device', 'a.py:train:save()')}{STEPS}Training complete!\n",
        STEPS + KILLED + STEPS + END,
    ],
    ids=range(8),
)
def test_a_run_that_went_on_to_finish_has_no_cause(log):
    assert cause(log) is None


@pytest.mark.parametrize(
    "log",
    [
        STEPS + END + ELSEWHERE,
        IN_TRAINING + STEPS,
        BAR + ELSEWHERE + STEPS + END,
        ELSEWHERE + STEPS + END + KILLED.replace("-9", "1"),
        f"{IN_TRAINING}\nTraining finished fine on my other machine.\n",
        f"```\n{IN_TRAINING}```\nWith half the batch:\n```\n{END}```\n",
    ],
    ids=["after the end", "buffered steps", "buffered end", "the launcher's word", "prose", "another run"],
)
def test_an_error_that_did_end_it_still_counts(log):
    found = cause(log)
    assert found.id == "gpu-out-of-memory"
    assert found.severity == "error"


def test_where_the_log_can_be_read_either_way_it_is_only_possible():
    assert cause(ELSEWHERE + STEPS + END).confidence == "possible"


def test_the_command_says_that_it_finished(ftenv):
    ran = ftenv("explain", "-", stdin=(IN_TRAINING + STEPS + END).encode())
    assert ran.status == 0
    assert "Training finished after the errors in this log" in ran.out
