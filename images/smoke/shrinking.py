"""From an architecture's default config to one that is small enough to train in a second."""

from __future__ import annotations

from typing import Any

from . import data

VOCABULARY = 128
LAYERS = 4
HIDDEN = 64
HEADS = 2
HEAD = HIDDEN // HEADS

# Each size, and the names that architectures have for it. A config is given those that it has a number for.
_SIZES = (
    (VOCABULARY, "vocab_size vocab_size_per_layer_input"),
    (LAYERS, "num_hidden_layers n_layer n_layers num_layers num_decoder_layers encoder_layers decoder_layers depth"),
    (HIDDEN, "hidden_size d_model n_embd dim embed_dim embedding_size word_embed_proj_dim pooler_hidden_size"),
    (HIDDEN, "out_hidden_size projection_dim projector_input_dim projector_output_dim vision_output_dim"),
    (HIDDEN, "output_proj_dims mm_embed_dim audio_embed_dim"),
    (2 * HIDDEN, "intermediate_size intermediate_size_mlp d_ff ffn_dim encoder_ffn_dim decoder_ffn_dim hidden_dim"),
    (2 * HIDDEN, "ffn_hidden_size dense_intermediate_size"),
    (HEADS, "num_attention_heads n_head n_heads num_heads encoder_attention_heads decoder_attention_heads"),
    (HEADS, "num_key_value_heads num_kv_heads attention_heads"),
    (HEAD, "head_dim global_head_dim d_kv rotary_dim hidden_size_per_layer_input"),
    # Mixtures of experts.
    (4, "num_experts num_local_experts n_routed_experts moe_num_experts"),
    (2, "num_experts_per_tok top_k_experts moe_topk moe_k"),
    (1, "n_group topk_group first_k_dense_replace"),
    (HEAD, "moe_intermediate_size shared_expert_intermediate_size shared_intermediate_size"),
    # Latent attention.
    (HEAD, "kv_lora_rank q_lora_rank o_lora_rank v_head_dim qk_rope_head_dim qk_nope_head_dim"),
    (2 * HEAD, "qk_head_dim"),
    # Linear attention and state spaces.
    (HEAD, "linear_key_head_dim linear_value_head_dim"),
    (HEADS, "linear_num_key_heads linear_num_value_heads"),
    (2 * HIDDEN, "mamba_d_ssm"),
    (4, "mamba_n_heads mamba_num_heads"),
    (HEAD, "mamba_d_head mamba_head_dim"),
    (1, "mamba_n_groups n_groups"),
    (16, "mamba_d_state ssm_state_size mamba_chunk_size"),
    (0, "num_kv_shared_layers"),
)
_SMALL = {name: size for size, names in _SIZES for name in names.split()}
_WITH_MULTIMODAL_ROPE = ("qwen2_vl", "qwen2_5_vl", "qwen3_vl")


def shrunken(config: Any) -> Any:
    """Return a config of the same class, with few layers, small sizes and no dropout."""
    return type(config)(**_small_settings(config))


def with_text_config(config: Any, text_config: Any) -> Any:
    """Return a multimodal config with another language model in it."""
    return type(config)(**{**config.to_dict(), "text_config": text_config.to_dict()})


def _small_settings(config: Any) -> dict[str, Any]:
    settings: dict[str, Any] = config.to_dict()
    layer_count = getattr(config, "num_hidden_layers", None)
    free_tokens = iter(range(VOCABULARY - 1, data.PERIOD, -1))
    for name, value in settings.items():
        is_number = isinstance(value, int) and not isinstance(value, bool)
        if isinstance(value, dict) and hasattr(getattr(config, name, None), "to_dict"):
            settings[name] = _small_settings(getattr(config, name))
        elif is_number and name in _SMALL:
            settings[name] = _SMALL[name]
        elif isinstance(value, list) and len(value) == layer_count:
            settings[name] = [_SMALL[name]] * LAYERS if name in _SMALL else _each_kind_of_layer(value)
        elif name.endswith(("token_id", "token_index")) and value is not None:
            settings[name] = next(free_tokens)
        elif "drop" in name and isinstance(value, float):
            settings[name] = 0.0

    settings.pop("per_layer_config", None)  # it is keyed by layer, and the class derives it anew
    _fill_gaps(settings, config.model_type)
    return settings


def _fill_gaps(settings: dict[str, Any], model_type: str) -> None:
    """Set what every real checkpoint has, and the default config leaves out."""
    if settings.get("is_encoder_decoder") and settings.get("decoder_start_token_id") is None:
        settings["decoder_start_token_id"] = 0
    if settings.get("num_experts_per_tok", 0) is None:
        settings["num_experts_per_tok"] = _SMALL["num_experts_per_tok"]
    if model_type == "mllama_text_model" and settings.get("rope_scaling", {}) is None:
        settings["rope_scaling"] = {"rope_type": "default"}
    if model_type.startswith(_WITH_MULTIMODAL_ROPE):
        sections = {"rope_type": "default", "mrope_section": [HEAD // 4, HEAD // 8, HEAD // 8]}
        for name in settings.keys() & {"rope_parameters", "rope_scaling"}:
            settings[name] = {**(settings[name] or {}), **sections}


def _each_kind_of_layer(layers: list[Any]) -> list[Any]:
    """Return a list like `layer_types` for fewer layers. The first few alone might lack a kind."""
    kinds = [kind for index, kind in enumerate(layers) if kind not in layers[:index]]
    return [kinds[index % len(kinds)] for index in range(LAYERS)]
