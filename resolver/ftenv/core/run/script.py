"""A training script, as the calls that matter to a run."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from ftenv.core.run.setting import Call, Place, Setting, Table

_TRAINER = re.compile(r"(?:(?:transformers|trl|unsloth)\.[\w.]*)?Trainer|(?:SFT|DPO|GRPO)Trainer")


_ARGUMENTS = re.compile(r"(?:(?:transformers|unsloth)\.[\w.]*)?TrainingArguments|trl\.[\w.]*\b(?!Model)\w+Config")


_MODEL = re.compile(r"(?:.*\.)?(?!Peft)(?:\w*Model\w*|\w+For[A-Z]\w+)\.from_pretrained")


_HELPER = re.compile(r"(?i)(?<![a-z])(?:ref|teacher|judge)")


_SETUP = re.compile(rf"{_ARGUMENTS.pattern}|(?:.*\.)?(?:HfDeepSpeedConfig|parse_args_(?:into_dataclasses|and_config))")


_HELD_OUT = re.compile(r"(?i)(?<![a-z])(?:eval|val|test|dev)")


@dataclass(frozen=True)
class Script:
    file: str = ""
    calls: tuple[Call, ...] = ()
    symbols: dict[str, Setting] = field(default_factory=dict)
    environ: dict[str, Setting] = field(default_factory=dict)

    def named(self, *names: str) -> list[Call]:
        """The calls of these functions or methods, whatever they belong to."""
        return [call for call in self.calls if call.last in names]

    @cached_property
    def trainer(self) -> Call | None:
        """transformers' Trainer, or one built on it. Of several, the first that is certain to be made."""
        trainers = [call for call in self.calls if _TRAINER.fullmatch(call.name)]
        return min(trainers, key=lambda call: not call.sure, default=None)

    @cached_property
    def arguments(self) -> Table:
        """The TrainingArguments. They are an open, empty table if they cannot be read."""
        made = [call for call in self.calls if _ARGUMENTS.fullmatch(call.name)]
        given = self.trainer.argument(1, "args").value if self.trainer else None
        if isinstance(given, Call) and given in made:
            return given
        if len(made) == 1 and not self.trainer:
            return made[0]
        return Table(self.trainer.place if self.trainer else Place(self.file, 1), is_open=True)

    @cached_property
    def models(self) -> list[Table]:
        """The keywords that the trained model is loaded with. Where that may be any of several, none is sure."""
        trainer = self.trainer
        earlier = self.calls[: self.calls.index(trainer)] if trainer and trainer.sure else self.calls
        loaded = [call for call in earlier if _MODEL.fullmatch(call.name)]
        model = trainer.argument(0, "model").value if trainer else None
        if isinstance(model, str):
            by_name = self.arguments.get("model_init_kwargs").value
            return [by_name] if isinstance(by_name, Table) else []
        while isinstance(model, Call) and model not in loaded and model.positional:  # get_peft_model and the like
            model = model.positional[0].value
        if isinstance(model, Call) and model in loaded:
            return [model]
        loaded = [call for call in loaded if not _HELPER.search(call.wording)]
        return [Table(call.place, call.entries, call.sure and len(loaded) == 1, call.is_open) for call in loaded]

    def before_setup(self, accelerator_counts: bool) -> set[Place]:
        """The calls that come before transformers is told of ZeRO-3. A Trainer's arguments tell it, wherever made."""
        setup = (
            index
            for index, call in enumerate(self.calls)
            if _SETUP.fullmatch(call.name) or (accelerator_counts and call.last == "Accelerator")
        )
        return {call.place for call in self.calls[: next(setup, 0 if self.trainer else None)]}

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
            return Setting(device.value.argument(0, "type").value, device.place, device.sure)
        return device
