"""The encoders that take the tuned path. All are BERT's network, with other names for its weights and settings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

NARROW = 384  # the width of MiniLM


class Shape(NamedTuple):
    width: int
    heads: int
    inner: int  # the feed-forward step's width


@dataclass(frozen=True)
class Architecture:
    prefix: str  # before every weight's name, in a checkpoint that was saved with a task's head
    counts_from_padding: bool = False  # positions start after the padding token's id, not at zero
    # Keys of config.json.
    width: str = "hidden_size"
    heads: str = "num_attention_heads"
    inner: str = "intermediate_size"
    activation: str = "hidden_act"
    # Names of weights; all but the first are within a layer.
    layer: str = "encoder.layer"
    qkv: tuple[str, str, str] = ("attention.self.query", "attention.self.key", "attention.self.value")
    mix: str = "attention.output.dense"
    first_norm: str = "attention.output.LayerNorm"
    up: str = "intermediate.dense"
    down: str = "output.dense"
    second_norm: str = "output.LayerNorm"
    token_types: str | None = "embeddings.token_type_embeddings.weight"

    def shape(self, config: Mapping[str, Any]) -> Shape:
        return Shape(config[self.width], config[self.heads], config[self.inner])


_BERT = Architecture(prefix="bert")  # MiniLM and E5 are of this type too
_ROBERTA = replace(_BERT, prefix="roberta", counts_from_padding=True)
ARCHITECTURES = {
    "bert": _BERT,
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "distilbert": Architecture(
        prefix="distilbert",
        width="dim",
        heads="n_heads",
        inner="hidden_dim",
        activation="activation",
        layer="transformer.layer",
        qkv=("attention.q_lin", "attention.k_lin", "attention.v_lin"),
        mix="attention.out_lin",
        first_norm="sa_layer_norm",
        up="ffn.lin1",
        down="ffn.lin2",
        second_norm="output_layer_norm",
        token_types=None,
    ),
}


def architecture_of(config: Mapping[str, Any]) -> Architecture | None:
    """None for another type of model, or for a setting that the tuned path does not compute."""
    found = ARCHITECTURES.get(config.get("model_type", ""))
    plain = (
        found is not None
        and config.get(found.activation, "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
    )
    return found if plain else None
