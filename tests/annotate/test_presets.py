import json
import re
import shutil

import pytest

import lingdrift
from lingdrift import BuildOptions, InputError, ModelError, ProfileError, Runtime
from lingdrift.annotate import int8, rates
from lingdrift.annotate.architectures import architecture_of
from lingdrift.annotate.fetch import find_hub_model
from lingdrift.annotate.presets import PRESETS, SMALL
from lingdrift.profile.recipe import Recipe
from tests.support import corpus

RATES = r"about exact [\d.,]+, fast [\d.,]+, small [\d.,]+, multilingual [\d.,]+\."


@pytest.mark.slow
def test_small_builds_and_scores_with_one_encoder_and_says_what_that_means(cli, tmp_path):
    train, out = corpus.write_jsonl(tmp_path / "train.jsonl", corpus.reviews(100, 1)), tmp_path / "small"
    built = cli("build", "--train", train, "--out", out, "--preset", "small", "--long-text-windows", 2)
    assert built.code == 0 and re.search(RATES, built.err)
    shown = cli("inspect", out).out
    assert "preset small" in shown and "not the paper's score" in shown and "up to 2 windows" in shown

    scorer, plain = (lingdrift.load(out, Runtime(device="cpu", precision=each)) for each in ("auto", "reference"))
    assert scorer.annotator.encoder.identity.name == SMALL.encoder and not scorer.annotator._sentence_encoders
    assert ("int8" in scorer.annotator.encoder.network.description) == int8.works()
    for text in ("The film was great, but the plot seemed poor.", "My router has a terrible script."):
        assert scorer.score(text).drift == pytest.approx(plain.score(text).drift, abs=0.01)

    doctor = cli("doctor", "--profiles", out, "--store", tmp_path / "state.db")
    assert doctor.code == 0 and len(re.findall(RATES, doctor.out)) == 2


@pytest.mark.parametrize("preset", PRESETS.values(), ids=PRESETS)
def test_a_presets_shape_is_that_of_its_encoder(preset):
    config = json.loads((find_hub_model(preset.encoder)[0] / "config.json").read_text())
    assert architecture_of(config).shape(config) == preset.shape
    assert preset.layers == config["num_hidden_layers"] * (2 if preset.fast else 3) // 3


def test_rates_count_each_presets_layers_and_the_second_encoder(annotator, monkeypatch):
    monkeypatch.setattr(rates, "_seconds_a_token", lambda shape, *_: 1e-4 if shape == SMALL.shape else 4e-4)
    monkeypatch.setattr(rates, "_seconds", lambda work: 0.001 * 16)
    found = rates.examples_a_second(annotator, "auto", ["a" + " a" * 7] * 40)  # of ten tokens
    assert found == pytest.approx(
        {"exact": 1 / 0.056, "fast": 1 / 0.040, "small": 1 / 0.008, "multilingual": 1 / 0.014}
    )
    assert rates.in_words({"exact": 6.84, "small": 1234.5}) == "exact 6.8, small 1,200"


def test_fast_is_a_preset_in_options_and_in_recipes_that_were_stored_without_one(scorer):
    stored = scorer.profile.manifest.recipe.model_dump(exclude={"preset"})
    assert [Recipe.model_validate(stored | {"fast": fast}).preset for fast in (False, True)] == ["exact", "fast"]
    assert BuildOptions(fast=True, preset="fast").fast
    with pytest.raises(InputError, match="cannot go with --preset small"):
        BuildOptions(fast=True, preset="small")
    with pytest.raises(InputError, match="Use exact, fast, small"):
        BuildOptions(preset="tiny")


@pytest.mark.slow
def test_a_sentence_encoder_can_be_named_and_found_again_after_it_moves(make_encoder, tiny_encoder, tmp_path):
    first, out = make_encoder(5), tmp_path / "profile"
    lingdrift.build(corpus.reviews(60, 1), out=out, runtime=Runtime(encoder=tiny_encoder, sentence_encoder=first))
    assert lingdrift.inspect(out).recipe.sentence_encoder.name == first
    moved = shutil.move(first, str(tmp_path / "moved"))
    with pytest.raises(ModelError, match="--sentence-encoder"):
        lingdrift.load(out)
    with pytest.raises(ProfileError, match="Point --sentence-encoder at the original"):
        lingdrift.load(out, Runtime(sentence_encoder=tiny_encoder))
    assert lingdrift.load(out, Runtime(sentence_encoder=moved)).score("A great film.").drift["semantic"] is not None
