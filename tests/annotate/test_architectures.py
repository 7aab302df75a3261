import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from lingdrift import Runtime
from lingdrift.annotate.annotation import Request, TokenFocus
from lingdrift.annotate.encoder import Encoder
from lingdrift.annotate.fetch import find_hub_model

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = [("", None), ("Fine.", None), ("A [SEP] b", "and a second text"), ("The plot is thin. " * 200, None)]
SHAPE = {"vocab_size": 30522, "num_hidden_layers": 3, "hidden_size": 64, "initializer_range": 0.1}
FP32 = Runtime(device="cpu", precision="fp32")


def save(folder, kind, **settings):
    """A small model with random weights, saved with a task's head."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **SHAPE | {"num_attention_heads": 2} | settings)
    model = transformers.AutoModelForSequenceClassification.from_config(config)
    for name, weight in model.named_parameters():
        if "norm" in name.lower() or "bias" in name:  # these start out all alike, which would hide a mix-up
            weight.data += 0.1 * torch.randn_like(weight)
    model.save_pretrained(folder)
    shutil.copyfile(find_hub_model(MINILM)[0] / "tokenizer.json", folder / "tokenizer.json")
    return str(folder)


def encode(encoder):
    focus = TokenFocus(np.zeros(encoder.tokenizer.size, int))
    return encoder.encode(encoder.tokenizer(TEXTS), [Request(*text, focus, pooled=True) for text in TEXTS])


def assert_tuned_and_like_transformers(folder):
    tuned, plain = Encoder(folder, FP32), Encoder(folder, Runtime(device="cpu", precision="reference"))
    assert "packed" in tuned.network.description
    assert tuned.identity == plain.identity
    for ours, theirs in zip(encode(tuned), encode(plain), strict=True):
        for part in ("vectors", "features", "pooled"):
            np.testing.assert_allclose(getattr(ours, part), getattr(theirs, part), atol=3e-4)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("bert", {"intermediate_size": 128}),
        ("bert", {"intermediate_size": 72, "hidden_size": 24}),  # no compiled kernel takes this shape
        ("distilbert", {"hidden_dim": 128, "num_attention_heads": 1}),
        ("xlm-roberta", {"intermediate_size": 128, "max_position_embeddings": 514, "type_vocab_size": 1}),
    ],
)
def test_each_architecture_on_the_tuned_path_agrees_with_transformers(tmp_path, kind, settings):
    assert_tuned_and_like_transformers(save(tmp_path, kind, **settings))


def test_the_first_berts_names_for_a_norms_weights_are_read(tmp_path):
    folder, path = save(tmp_path, "bert", intermediate_size=128), tmp_path / "model.safetensors"
    old = {
        name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta"): weight.clone()
        for name, weight in load_file(path).items()
    }
    save_file(old, path, {"format": "pt"})
    assert_tuned_and_like_transformers(folder)


@pytest.mark.parametrize(("kind", "settings"), [("electra", {}), ("bert", {"hidden_act": "relu"})])
def test_any_other_encoder_goes_through_transformers_and_fast_mode_cuts_it_short(tmp_path, kind, settings):
    folder = save(tmp_path, kind, intermediate_size=128, **settings)
    exact, fast = (Encoder(folder, Runtime(device="cpu"), fast=fast) for fast in (False, True))
    assert "transformers" in exact.network.description
    assert len(fast.network._model.encoder.layer) == fast.identity.layers == 2
    assert encode(fast)[1].features == pytest.approx(encode(exact)[1].features, abs=1e-5)


def test_minilms_sentence_vector_is_the_unit_mean_of_its_last_layer_over_the_first_tokens():
    encoder, folder = Encoder(MINILM, FP32, max_tokens=32), find_hub_model(MINILM)[0]
    model, tokenizer = (
        transformers.AutoModel.from_pretrained(folder),
        transformers.AutoTokenizer.from_pretrained(folder),
    )
    texts = [TEXTS[3], ("Where is my card?", "It never came."), TEXTS[0]]
    for text, ours in zip(texts, encoder.sentence_vectors(texts), strict=True):
        with torch.no_grad():
            mean = model(**tokenizer(*text, truncation=True, max_length=32, return_tensors="pt"))[0][0].mean(0)
        assert ours == pytest.approx((mean / mean.norm()).numpy(), abs=1e-4)
    assert encoder.sentence_vectors([]) == []
