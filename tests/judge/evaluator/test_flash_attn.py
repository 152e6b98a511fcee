import pytest

from support.judge import ids, judge


@pytest.mark.parametrize(
    ("tag", "torch", "expected"),
    [
        ("cu12torch2.5cxx11abiFALSE", "2.5.1", []),
        ("cu123torch2.4cxx11abiFALSE", "2.5.1", ["flash-attn-torch-mismatch"]),
        ("cu12torch2.5cxx11abiTRUE", "2.5.1", ["flash-attn-torch-mismatch"]),
        ("cu12torch2.7cxx11abiTRUE", "2.7.1", []),
        ("cu12torch2.7cxx11abiFALSE", "2.7.1", ["flash-attn-torch-mismatch"]),
        ("cu118torch2.5cxx11abiFALSE", "2.5.1", ["flash-attn-cuda-mismatch"]),
        ("cu128torch2.10", "2.10.0", []),
        ("cu128torch2.1", "2.10.0", ["flash-attn-torch-mismatch"]),
    ],
)
def test_a_prebuilt_wheel_fits_one_torch_build(tag, torch, expected):
    assert ids(judge(f"flash-attn==2.7.4.post1+{tag} torch=={torch}").errors) == expected
