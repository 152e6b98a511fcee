import pytest

from ftenv.database.folders import bundled_folder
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


@pytest.mark.lengthy
def test_another_compiled_package_needs_only_data(ftenv, tmp_path):
    text = (bundled_folder() / "packages.toml").read_text()
    (tmp_path / "packages.toml").write_text(text.replace("[compiled.flash-attn]", "[compiled.our-kernels]"))
    pins = b"torch==2.5.1\nour-kernels==1.0+cu12torch2.4"
    ran = ftenv("doctor", "--report", "-", "--matrices", tmp_path, "--json", stdin=pins)
    assert "our-kernels-torch-mismatch" in ran.ids
