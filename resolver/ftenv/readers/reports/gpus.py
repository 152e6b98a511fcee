"""One list of GPUs from several, some of whose names are cut short."""

import re
from collections.abc import Sequence

from msgspec.structs import replace
from packaging.version import Version

from ftenv.core.finding import NotChecked
from ftenv.core.target import Gpu
from ftenv.database.hardware import Hardware, words
from ftenv.readers.reports.sheet import Claim, Sheet, Trust

_CUT = "..."
_PROSE = re.compile(r" (?:and|or|has|is|was|on|but) ")
_BRAND = re.compile(r"(?:NVIDIA|Tesla|GeForce|Quadro|GRID|TITAN) [\w .()-]{1,50}")


def is_gpu(name: str, hardware: Hardware) -> bool:
    """Whether `name` reads as one GPU's name. A bare 3090 could be anything."""
    if len(name) > 60 or not name[:1].isalpha() or _PROSE.search(name):
        return False
    return bool(_BRAND.fullmatch(name) or hardware.gpu(name))


def settle_gpus(sheet: Sheet) -> tuple[tuple[Gpu, ...] | None, bool]:
    """The GPUs, and whether their number is known."""
    hardware = sheet.database.hardware
    printed = [claim for claim in sheet.models if claim.trust > Trust.MENTIONED]
    machines = [claim for claim in sheet.machines if claim.trust > Trust.MENTIONED or not printed]
    if printed and not machines:  # a person's count of the model that a tool has named
        typed = (claim for claim in sheet.machines if _same(claim.value[0], printed[0].value, hardware))
        machines = [Claim((printed[0].value,) * len(claim.value), claim.trust, claim.line) for claim in typed]
    if printed and not machines and len(sheet.counts) == 1:
        machines = [Claim((claim.value,) * min(sheet.counts), claim.trust, claim.line) for claim in printed]
    claims = machines or [Claim((claim.value,), claim.trust, claim.line) for claim in sheet.models]
    if not claims:
        return None, True
    best, *others = sorted(claims, key=lambda claim: (-claim.trust, -len(claim.value)))
    gpus = best.value
    for other in others:
        pairs = list(zip(gpus, other.value, strict=False))
        if all(_same(one, another, hardware) for one, another in pairs):
            gpus = (*(_joined(*pair) for pair in pairs), *gpus[len(pairs) :])
        elif other.trust == best.trust:
            first, second = sorted((best.line, other.line))
            sheet.doubts.append(NotChecked("the GPUs", f"lines {first} and {second} name different ones"))
            return None, True
    gpus = _completed(gpus, {claim.value.name for claim in sheet.models})
    capabilities = {name: _capability(name, hardware) for name in {gpu.name for gpu in gpus}}
    gpus = tuple(replace(gpu, capability=gpu.capability or capabilities[gpu.name]) for gpu in gpus)
    return gpus, bool(machines)


def _same(one: Gpu, other: Gpu, hardware: Hardware) -> bool:
    if one.name == other.name or _completes(one.name, other.name) or _completes(other.name, one.name):
        return True
    model = hardware.gpu(one.name)
    return model is not None and model == hardware.gpu(other.name)


def _completes(name: str, cut: str) -> bool:
    return cut.endswith(_CUT) and name.startswith(cut.removesuffix(_CUT))


def _joined(one: Gpu, other: Gpu) -> Gpu:
    name = other.name if _completes(other.name, one.name) else one.name
    memory = one.memory_mb or (other.memory_mb if other.mig or not one.mig else None)
    return Gpu(name, one.capability or other.capability, memory, one.mig or other.mig)


def _completed(gpus: Sequence[Gpu], names: set[str]) -> tuple[Gpu, ...]:
    """A name given in full elsewhere completes a cut one, if all the GPUs look alike."""
    alike = len({(gpu.name, gpu.memory_mb) for gpu in gpus}) == 1
    full = [name for name in names if alike and _completes(name, gpus[0].name)]
    return tuple(replace(gpu, name=full[0]) if len(full) == 1 else gpu for gpu in gpus)


def _capability(name: str, hardware: Hardware) -> Version | None:
    """Of a cut name, only if every model that it could be has the same: A10... may be an A100."""
    if not name.endswith(_CUT):
        model = hardware.gpu(name)
        return model.capability if model else None
    start = "".join(words(name))
    models = [hardware.gpu(re.sub(r"\w*\.\.\.$", "", name))]
    models += [
        model
        for model in hardware.gpus
        if any("".join(words(known)).startswith(start) for known in (model.name, *model.aliases))
    ]
    capabilities = {model.capability for model in models if model}
    return capabilities.pop() if len(capabilities) == 1 else None
