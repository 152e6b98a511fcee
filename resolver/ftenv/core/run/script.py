"""A training script, as the calls that matter to a run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ftenv.core.place import Place
from ftenv.core.run.setting import Call, Setting, Table

# These are matched against a call's whole dotted name.
_TRL_TRAINERS = ("SFTTrainer", "DPOTrainer", "GRPOTrainer")
_TRL_ARGUMENTS = re.compile(r"trl\.[\w.]*\b(?!Model)\w+Config")
_LOADS_MODEL = re.compile(r"(?:.*\.)?(?!Peft)(?:\w*Model\w*|\w+For[A-Z]\w+)\.from_pretrained")
_OTHER_ZERO3_SETUP = ("HfDeepSpeedConfig", "parse_args_into_dataclasses", "parse_args_and_config")

# These are searched for in the names of variables.
_NOT_TRAINED = re.compile(r"(?i)(?<![a-z])(?:ref|teacher|judge)")
_HELD_OUT = re.compile(r"(?i)(?<![a-z])(?:eval|val|test|dev)")


@dataclass(frozen=True)
class Script:
    file: str = ""
    calls: tuple[Call, ...] = ()
    """The calls, in the order in which they would be made."""
    symbols: dict[str, Setting] = field(default_factory=dict)
    """The first use of each dotted name."""
    environ: dict[str, Setting] = field(default_factory=dict)
    """The environment variables that the script sets."""
    patchers: tuple[str, ...] = ()
    """The top modules of the packages that rewrite transformers, and offer their own Trainer and arguments."""

    def named(self, *names: str) -> list[Call]:
        """Return the calls of these functions or methods, whatever they belong to."""
        return [call for call in self.calls if call.last in names]

    @cached_property
    def calls_a_patcher(self) -> bool:
        prefixes = tuple(f"{module}." for module in self.patchers)
        return any(call.name.startswith(prefixes) for call in self.calls)

    @cached_property
    def trainer(self) -> Call | None:
        """transformers' Trainer, or one built on it. Of several, it is the first that is certain to be made."""
        return surest([call for call in self.calls if self._makes_trainer(call)])

    @cached_property
    def arguments(self) -> Table:
        """The TrainingArguments. They are an open, empty table if they cannot be read."""
        candidates = [call for call in self.calls if self._makes_arguments(call)]
        if self.trainer:
            given = self.trainer.argument(1, "args").value
            if isinstance(given, Call) and given in candidates:
                return given
            return Table(self.trainer.place, is_open=True)
        if len(candidates) == 1:
            return candidates[0]
        return Table(Place(self.file, 1), is_open=True)

    @cached_property
    def models(self) -> list[Table]:
        """The keywords that the trained model is loaded with. Where that may be any of several, none is sure."""
        calls = self.calls
        if self.trainer and self.trainer.sure:
            calls = calls[: calls.index(self.trainer)]
        loads = [call for call in calls if _LOADS_MODEL.fullmatch(call.name)]

        model = self.trainer.argument(0, "model").value if self.trainer else None
        if isinstance(model, str):
            # The trainer is given a name, and loads the model itself.
            keywords = self.arguments.get("model_init_kwargs").value
            return [keywords] if isinstance(keywords, Table) else []

        # Look through get_peft_model and other wrappers, which take the model first.
        while isinstance(model, Call) and model not in loads and model.positional:
            model = model.positional[0].value
        if isinstance(model, Call) and model in loads:
            return [model]

        candidates = [call for call in loads if not _NOT_TRAINED.search(call.wording)]
        is_alone = len(candidates) == 1
        return [
            Table(call.place, call.entries, sure=call.sure and is_alone, is_open=call.is_open) for call in candidates
        ]

    def before_setup(self, accelerator_counts: bool) -> set[Place]:
        """Return the places of the calls that come before transformers is told of ZeRO-3."""
        places: set[Place] = set()
        for call in self.calls:
            if self._makes_arguments(call) or call.last in _OTHER_ZERO3_SETUP:
                return places
            if accelerator_counts and call.last == "Accelerator":
                return places
            places.add(call.place)
        # A Trainer's arguments tell it, wherever they were made.
        return set() if self.trainer else places

    @cached_property
    def loaders(self) -> list[Call]:
        """The DataLoaders, less those that are named as if for evaluation."""
        return [call for call in self.named("DataLoader") if not _HELD_OUT.search(call.wording)]

    @cached_property
    def default_device(self) -> Setting | None:
        """What torch's default device is last set to."""
        calls = self.named("set_default_device", "set_default_tensor_type")
        if not calls:
            return None
        device = calls[-1].argument(0, "device")
        if isinstance(device.value, Call) and device.value.name == "torch.device":
            device_type = device.value.argument(0, "type")
            return Setting(device_type.value, device.place, device.sure)
        return device

    def _makes_trainer(self, call: Call) -> bool:
        modules = ("transformers", "trl", *self.patchers)
        return call.name in _TRL_TRAINERS or _is_class(call.name, "Trainer", modules)

    def _makes_arguments(self, call: Call) -> bool:
        modules = ("transformers", *self.patchers)
        return _is_class(call.name, "TrainingArguments", modules) or bool(_TRL_ARGUMENTS.fullmatch(call.name))


def surest(calls: Sequence[Call]) -> Call | None:
    """Return the first call that is certain to be made, or else the first of all."""
    for call in calls:
        if call.sure:
            return call
    return calls[0] if calls else None


def _is_class(name: str, base: str, modules: Sequence[str]) -> bool:
    """Return whether `name` is `base` itself, or a name in one of `modules` that ends with `base`."""
    if name == base:
        return True
    module, _, rest = name.partition(".")
    return module in modules and re.fullmatch(rf"[\w.]*{base}", rest) is not None
