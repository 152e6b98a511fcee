"""What a model's config.json says about the packages that can load it."""

from typing import Literal

from ftenv.core.record import Record

ModelSource = Literal["folder", "cache", "hub", "family"]


class ModelFacts(Record, frozen=True):
    name: str
    """A hub id or a path, as the user or the script gave it."""
    model_type: str | None = None
    """The architecture, by the name that transformers gives it."""
    source: ModelSource = "folder"
    """Where the config was found. With "family" none was, and the facts follow from the name."""
    quantization: str | None = None
    """The config's `quant_method`."""
    has_remote_code: bool = False
    """The config has an `auto_map`, so the model can be built by a transformers that does not know its type."""
    text_type: str | None = None
    """The type of the language model inside a multimodal one, if it is another family's: transformers needs both."""
    rope_type: str | None = None
    """The kind of its `rope_scaling`, which may be newer than its architecture."""
