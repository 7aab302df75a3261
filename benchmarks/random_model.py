"""Encoders of the presets' shapes, with random weights and a byte tokenizer, for machines that can download nothing."""

from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from lingdrift.annotate.options import DEFAULT_ENCODER
from lingdrift.annotate.presets import Preset


def write_random_encoder(folder: Path, preset: Preset, layers: int | None = None) -> str:
    torch.manual_seed(0)
    symbols = ["<s>", "<pad>", "</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    config = transformers.AutoConfig.for_model(
        "roberta" if preset.encoder == DEFAULT_ENCODER else "bert",
        vocab_size=len(symbols),
        hidden_size=preset.shape.width,
        num_attention_heads=preset.shape.heads,
        intermediate_size=preset.shape.inner,
        num_hidden_layers=layers or preset.layers,
        max_position_embeddings=514,
        pad_token_id=1,
    )
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer = Tokenizer(models.BPE({symbol: index for index, symbol in enumerate(symbols)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> $B:1 </s>:1", [("<s>", 0), ("</s>", 2)]
    )
    tokenizer.save(str(folder / "tokenizer.json"))
    return str(folder)
