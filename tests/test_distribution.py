"""ftenv as users get it, against the real package index."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from support.paths import ROOT

pytestmark = pytest.mark.slow


def run(*command, stdin=""):
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_installed_outside_the_checkout(kind):
    uv, source = find_uv_bin(), f"git+{ROOT.as_uri()}"
    if kind == "wheel":
        run(uv, "build", "--quiet", "--out-dir", "dist", ROOT)
        (source,) = Path("dist").glob("*.whl")
    run(uv, "venv", "--quiet", "--python", sys.executable, "tool")
    run(uv, "pip", "install", "--quiet", "--python", "tool/bin/python", source)

    answer = json.loads(run("tool/bin/ftenv", "doctor", "--report", "-", "--json", stdin="transformers==4.46.2"))
    assert "transformers-fsdp-no-sync-inverted" in [finding["id"] for finding in answer["findings"]]
    answer = json.loads(run("tool/bin/ftenv", "lock", "--gpu", "A10G", "--driver", "535", "--json"))
    assert answer["packages"]["torch"] == "2.10.0"
    assert answer["verification"]["level"] == "known-good"
    run("tool/bin/python", "-c", "import ftenv.system.images.smoke.train")
    (installed,) = Path("tool").glob("lib/*/site-packages/ftenv")
    for folder, place in (("resolver/ftenv", "."), ("matrices", "database/matrices"), ("images", "system/images")):
        tracked = run("git", "-C", ROOT / folder, "ls-files").splitlines()
        needed = [name for name in tracked if not name.endswith((".yml", ".yaml", ".md"))]
        assert [name for name in needed if not (installed / place / name).exists()] == []


@pytest.mark.parametrize(
    ("gpu", "driver", "cuda"),
    [("V100", "580", 12), ("A10G", "535", 12), ("H100", "550", 12), ("RTX 5090", "570", 12), ("B200", "580", 13)],
)
def test_real_locks_carry_a_cuda_that_the_target_runs(ftenv, gpu, driver, cuda):
    ran = ftenv("lock", "--gpu", gpu, "--driver", driver, "--json")
    assert ran.status == 0
    assert f"nvidia-cudnn-cu{cuda}" in ran.json["packages"]
    assert "--find-links" not in Path("requirements.lock.txt").read_text()
    assert ftenv("doctor", "--report", "requirements.lock.txt", "--gpu", gpu, "--driver", driver).status == 0
