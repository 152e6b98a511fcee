import pytest

from ftenv.judge.batches import DeepSpeedBatch, GenerationBatch


@pytest.mark.parametrize(
    ("micro", "steps", "processes", "fits", "missing_factor"),
    [
        (4, 2, 4, True, 1),
        (4, 2, 2, False, 2),
        (4, None, 2, True, 4),
        (4, 3, None, False, None),
        (None, None, None, True, 32),
    ],
)
def test_a_deepspeed_batch_of_32(micro, steps, processes, fits, missing_factor):
    batch = DeepSpeedBatch(32, micro, steps, processes)
    assert batch.fits == fits
    assert batch.missing_factor == missing_factor


def test_a_generation_batch_holds_whole_groups():
    assert GenerationBatch((2, 4), generations=4).fits
    batch = GenerationBatch((2, 3), generations=4)
    assert not batch.fits
    assert batch.fitting_size == 12
    assert batch.fitting_generations(most=64) == [2, 3, 6]
    assert batch.fitting_generations(most=5) == [2, 3]
