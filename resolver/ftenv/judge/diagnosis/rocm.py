"""The answers for a run on an AMD GPU: the general ones, without NVIDIA's drivers, tools and wheels."""

import re
from dataclasses import replace

from ftenv.database.rocm import read_rocm_wording
from ftenv.judge.diagnosis.case import Case
from ftenv.judge.diagnosis.cause import Hypothesis
from ftenv.judge.evaluator.rocm import worded_for_rocm


def for_rocm(hypotheses: list[Hypothesis], case: Case) -> list[Hypothesis]:
    """Return `hypotheses` as they are, unless the run used ROCm."""
    if not case.subject.is_rocm:
        return hypotheses
    wording = read_rocm_wording(case.database.folders)
    reworded = []
    for hypothesis in hypotheses:
        if re.search(wording.nvidia_titles, hypothesis.finding.title):
            finding = case.checked.get(wording.other_build.id) or wording.cuda_only.finding()
        else:
            finding = worded_for_rocm(hypothesis.finding, wording)
        reworded.append(replace(hypothesis, finding=finding))
    return reworded
