from pathlib import Path

import pytest

from ftenv import api

V100 = api.Target(gpu="V100", driver="580.65.06")


def test_doctor_and_explain():
    assert [each.id for each in api.doctor(report="torch==2.16.0", target=V100).errors] == ["torch-gpu-unsupported"]
    (cause, *_) = api.explain("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB").findings
    assert "memory" in cause.title


@pytest.mark.lengthy
def test_lock_sync_and_smoke(index):
    locked = api.lock("left", features=["lora"], target=V100, folder=Path("-my lock"))
    assert (locked.packages["torch"], api.sync("-my lock").packages) == ("2.10.0", locked.packages)
    assert api.lock("right", folder="-my lock", check=True).stale[0] == "requirements: right is new"
    result = api.smoke("-my lock", scenarios=["ddp"])  # its torch is an empty stand-in
    assert (result.ok, [each.outcome for each in result.scenarios]) == (False, ["failed", "skipped"])


def test_failures_carry_the_exit_status_and_findings(index):
    with pytest.raises(api.Error, match="no stack") as caught:
        api.lock("torch==2.16.0", target=api.Target(gpu="K80"))
    assert (caught.value.status, caught.value.findings[0].category) == (1, "hardware")
    with pytest.raises(api.Error, match="run `ftenv lock` first") as caught:
        api.build()
    assert caught.value.status == 2
