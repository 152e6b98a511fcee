"""Makes one list of GPUs from several, some of whose names are cut short."""

import re

from msgspec.structs import replace
from packaging.version import Version

from ftenv.core.finding import NotChecked
from ftenv.core.target import Gpu, is_amd_name
from ftenv.database.hardware import Hardware, name_words
from ftenv.readers.reports.sheet import Claim, Sheet, Trust

_Gpus = tuple[Gpu, ...]

_CUT = "..."  # how nvidia-smi's table ends a name that does not fit
_PROSE = re.compile(r" (?:and|or|has|is|was|on|but) ")
_BRAND = re.compile(r"(?:NVIDIA|Tesla|GeForce|Quadro|GRID|TITAN) [\w .()-]{1,50}")


def is_gpu(name: str, hardware: Hardware) -> bool:
    """Return whether `name` reads as one GPU's name. A bare 3090 could be anything."""
    if len(name) > 60 or not name[:1].isalpha() or _PROSE.search(name):
        return False
    return bool(_BRAND.fullmatch(name) or hardware.gpu(name) or is_amd_name(name))


def settle_gpus(sheet: Sheet) -> tuple[_Gpus | None, bool]:
    """Return the GPUs, or None if they are unknown, and False if the text gives their model but not their number."""
    claims = _counted_claims(sheet)
    counted = bool(claims)
    if not counted:
        claims = [_repeated(claim, 1) for claim in sheet.models]
    gpus = _merge(claims, sheet)
    if gpus is None:
        return None, True
    gpus = _with_full_names(gpus, {claim.value.name for claim in sheet.models})
    return _with_capabilities(gpus, sheet.database.hardware), counted


def _counted_claims(sheet: Sheet) -> list[Claim[_Gpus]]:
    """Return the claims that say how many GPUs there are. A person's count of another model than a tool's is void."""
    printed_models = [claim for claim in sheet.models if claim.trust > Trust.MENTIONED]
    if not printed_models:
        return sheet.machines
    printed_machines = [claim for claim in sheet.machines if claim.trust > Trust.MENTIONED]
    if printed_machines:
        return printed_machines

    # A person may have counted the model that a tool has named.
    model = printed_models[0].value
    typed = [claim for claim in sheet.machines if _is_same_model(claim.value[0], model, sheet.database.hardware)]
    if typed:
        return [Claim((model,) * len(claim.value), claim.trust, claim.line) for claim in typed]

    # A tool may have printed the count on a line of its own.
    if len(sheet.counts) == 1:
        (count,) = sheet.counts
        return [_repeated(claim, count) for claim in printed_models]
    return []


def _repeated(model: Claim[Gpu], count: int) -> Claim[_Gpus]:
    return Claim((model.value,) * count, model.trust, model.line)


def _merge(claims: list[Claim[_Gpus]], sheet: Sheet) -> _Gpus | None:
    """Return the most trusted list, with details from those that agree with it.

    Return None if there is no list, or if equally trusted ones disagree.
    """
    if not claims:
        return None
    best, *others = sorted(claims, key=lambda claim: (-claim.trust, -len(claim.value)))
    gpus = list(best.value)
    for other in others:
        pairs = list(zip(gpus, other.value, strict=False))
        if all(_is_same_model(ours, theirs, sheet.database.hardware) for ours, theirs in pairs):
            for index, (ours, theirs) in enumerate(pairs):
                gpus[index] = _joined(ours, theirs)
        elif other.trust == best.trust:
            first, second = sorted((best.line, other.line))
            sheet.doubts.append(NotChecked("the GPUs", f"lines {first} and {second} name different ones"))
            return None
    return tuple(gpus)


def _is_same_model(one: Gpu, other: Gpu, hardware: Hardware) -> bool:
    if one.name == other.name or _completes(one.name, other.name) or _completes(other.name, one.name):
        return True
    if is_amd_name(one.name) and is_amd_name(other.name):  # ROCm's tools give one card different names
        return True
    model = hardware.gpu(one.name)
    return model is not None and model == hardware.gpu(other.name)


def _completes(name: str, cut: str) -> bool:
    """Return whether `cut` is `name`, cut short."""
    return cut.endswith(_CUT) and name.startswith(cut.removesuffix(_CUT))


def _joined(one: Gpu, other: Gpu) -> Gpu:
    """Return `one`, with what only `other` knows of the same GPU."""
    # A whole card's memory is not that of its MIG slice.
    other_memory_mb = None if one.mig and not other.mig else other.memory_mb
    return Gpu(
        name=other.name if _completes(other.name, one.name) else one.name,
        capability=one.capability or other.capability,
        memory_mb=one.memory_mb or other_memory_mb,
        mig=one.mig or other.mig,
    )


def _with_full_names(gpus: _Gpus, names: set[str]) -> _Gpus:
    """Complete a cut name from the one of `names` that fits it, if all the GPUs look alike."""
    looks = {(gpu.name, gpu.memory_mb) for gpu in gpus}
    if len(looks) != 1:
        return gpus
    fitting = [name for name in names if _completes(name, gpus[0].name)]
    if len(fitting) != 1:
        return gpus
    return tuple(replace(gpu, name=fitting[0]) for gpu in gpus)


def _with_capabilities(gpus: _Gpus, hardware: Hardware) -> _Gpus:
    """Add from the table of models each capability that the text did not state."""
    names = {gpu.name for gpu in gpus}
    capabilities = {name: _capability(name, hardware) for name in names}
    return tuple(replace(gpu, capability=gpu.capability or capabilities[gpu.name]) for gpu in gpus)


def _capability(name: str, hardware: Hardware) -> Version | None:
    if name.endswith(_CUT):
        return _capability_of_a_cut_name(name, hardware)
    model = hardware.gpu(name)
    return model.capability if model else None


def _capability_of_a_cut_name(name: str, hardware: Hardware) -> Version | None:
    """Return the capability only if every model that it could be has the same: A10... may be an A100."""
    capabilities = set()
    whole_words = re.sub(r"\w*\.\.\.$", "", name)
    if named := hardware.gpu(whole_words):
        capabilities.add(named.capability)
    start = "".join(name_words(name))
    for model in hardware.gpus:
        for known_name in (model.name, *model.aliases):
            if "".join(name_words(known_name)).startswith(start):
                capabilities.add(model.capability)
    return capabilities.pop() if len(capabilities) == 1 else None
