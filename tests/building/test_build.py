import json
import shutil

import numpy as np
import pytest
import torch

import lingdrift
from lingdrift import BuildOptions, InputError, Profile, ProfileError, Runtime
from lingdrift.annotate import int8
from lingdrift.building import training
from lingdrift.profile import folder
from lingdrift.profile.shard import Shard
from tests.support import corpus
from tests.support.profiles import assert_same_profile

TRAIN = corpus.reviews(300, 1, predictions=False)


@pytest.fixture
def build(tmp_path, annotator):
    def run(train=TRAIN, validation=None, name="p", **options):
        return lingdrift.build(
            train, validation, out=tmp_path / name, options=BuildOptions(**options), annotator=annotator
        )

    return run


def warnings(profile):
    return " ".join(lingdrift.inspect(profile).warnings)


def test_without_validation_a_slice_of_training_sets_the_percentiles(build, annotator):
    profile = build()
    assert profile.manifest.training.rows + profile.manifest.normal.examples == 300
    assert 25 <= profile.manifest.normal.examples <= 35
    result = lingdrift.Scorer(profile, annotator).score("The film was great.")
    assert result.p_correct is None and result.estimator is None
    assert 0 <= result.percentile["vocabulary"] <= 1
    assert "--validation" in warnings(profile)


@pytest.mark.slow
def test_a_held_out_text_that_repeats_is_kept_once_and_counted_every_time(tmp_path, tiny_encoder, files):
    runtime = Runtime(encoder=tiny_encoder)
    lingdrift.build_shard(TRAIN[:40] * 25, 1, 1, out=tmp_path / "shard", runtime=runtime)
    held_out = Shard.load(tmp_path / "shard").held_out
    assert len(held_out) == 25 * len(held_out.counts) == 25 * len({example.digest for example in held_out}) > 0
    assert lingdrift.merge([tmp_path / "shard"], out=tmp_path / "a").manifest.normal.examples == len(held_out)
    assert lingdrift.merge([tmp_path / "shard"], files.validation, out=tmp_path / "b").manifest.training.rows == 1000


def test_validation_rows_that_training_has_are_set_aside(build, caplog):
    leaked = [row | {"text": row["text"].upper(), "correct": True} for row in TRAIN[:50]]
    fresh = [row for row in corpus.reviews(450, 2) if row["text"] not in {each["text"] for each in TRAIN}]
    profile = build(validation=leaked + fresh)
    assert (profile.manifest.validation.rows, profile.manifest.validation.also_in_training) == (len(fresh), 50)
    assert profile.validation_accuracy == pytest.approx(corpus.accuracy_of(fresh))
    assert "50 validation rows also occur in training" in caplog.text


@pytest.mark.parametrize(("rows", "accuracy"), [(90, 0.7), (300, 0.99), (300, 1.0)])
def test_too_few_rows_or_errors_give_no_estimate(build, rows, accuracy):
    profile = build(validation=corpus.reviews(rows, 2, accuracy=accuracy))
    assert profile.manifest.calibration is None
    assert "It takes 100 rows" in warnings(profile)


def test_a_small_validation_set_is_shrunk_with_a_warning(build):
    profile = build(validation=corpus.reviews(200, 2))
    assert profile.manifest.calibration.shrinkage == pytest.approx(0.5, abs=0.02)
    assert "shrunk" in warnings(profile)


def test_without_training_labels_inspect_says_what_cannot_be_seen(build):
    profile = build([row["text"] for row in TRAIN], corpus.reviews(450, 2))
    assert lingdrift.inspect(profile).estimators == ["linguistic", "cbpe", "posterior"]
    assert "cannot see a model that breaks" in warnings(profile)


def test_classes_that_share_no_name_are_refused_until_mapped(build, annotator):
    def renamed(row):
        return row | {"probabilities": dict(zip(("LABEL_0", "LABEL_1"), row["probabilities"].values(), strict=True))}

    validation = [renamed(row) for row in corpus.reviews(450, 2)]
    with pytest.raises(InputError, match=r"share no class.*classes={'label_0'"):
        build(validation=validation)
    profile = build(validation=validation, classes={"LABEL_0": "negative", "LABEL_1": "Positive"})
    assert profile.validation_accuracy == pytest.approx(0.85, abs=0.05)
    assert lingdrift.Scorer(profile, annotator).score(validation[0]).estimator == "posterior"


def test_a_bad_row_stops_the_build_before_any_model_loads(tmp_path):
    path = corpus.write_jsonl(tmp_path / "v.jsonl", [*corpus.reviews(200, 2), {"text": "x", "confidence": 7}])
    with pytest.raises(InputError, match="line 201"):
        lingdrift.build(TRAIN, path, out=tmp_path / "p", runtime=Runtime(encoder="/no/such/model"))
    assert not (tmp_path / "p").exists()


def test_someone_elses_folder_is_never_overwritten(build, tmp_path):
    (tmp_path / "p").mkdir()
    (tmp_path / "p" / "manifest.json").write_text("mine")
    with pytest.raises(InputError, match="not just a profile"):
        build()
    assert (tmp_path / "p" / "manifest.json").read_text() == "mine"


def test_a_failed_rebuild_leaves_the_old_profile_whole(build, tmp_path, monkeypatch):
    old = build()
    monkeypatch.setattr(folder, "save_file", lambda *_: (_ for _ in ()).throw(OSError("No space left on device")))
    with pytest.raises(InputError, match="No space"):
        build(TRAIN[:200])
    assert Profile.load(tmp_path / "p").hash == old.hash
    assert [path.name for path in tmp_path.iterdir()] == ["p"]


@pytest.mark.slow
@pytest.mark.parametrize("validated", [True, False])
def test_merged_shards_are_the_single_build(tmp_path, files, tiny_encoder, annotator, validated):
    validation, shards = files.validation if validated else None, [tmp_path / f"s{index}" for index in (1, 2, 3)]
    lingdrift.build(files.train, validation, out=tmp_path / "single", annotator=annotator)
    for index, shard in enumerate(shards, 1):
        lingdrift.build_shard(files.train, index, 3, out=shard, runtime=Runtime(encoder=tiny_encoder, device="cpu"))
    lingdrift.merge(shards[::-1], validation, out=tmp_path / "merged")
    assert_same_profile(tmp_path / "merged", tmp_path / "single")
    for wrong in (shards[:2], [*shards, shards[0]]):
        with pytest.raises(InputError, match="each of the shards 1 to 3 once"):
            lingdrift.merge(wrong, out=tmp_path / "merged")
    lingdrift.build_shard(TRAIN, 3, 3, out=shards[2], runtime=Runtime(encoder=tiny_encoder))
    with pytest.raises(InputError, match="different builds"):
        lingdrift.merge(shards, out=tmp_path / "merged")


@pytest.mark.slow
def test_an_interrupted_build_resumes_where_it_was(build, tmp_path, files, profile_path, monkeypatch):
    observe, chunks = training.observe, []

    def interrupted(statistics, examples, *rest):
        chunks.append(examples[0].text)
        if len(chunks) == 4:
            raise KeyboardInterrupt
        observe(statistics, examples, *rest)

    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(training, "observe", interrupted)
    with pytest.raises(KeyboardInterrupt):
        build(files.train, files.validation)
    assert not (tmp_path / "p").exists()
    build(files.train, files.validation)
    assert len(chunks) == 7 and chunks[3] == chunks[4]
    assert_same_profile(tmp_path / "p", profile_path)
    assert [path.name for path in tmp_path.iterdir()] == ["p"]


@pytest.mark.slow
def test_calibrate_gives_what_a_new_build_would(tmp_path, files, profile_path, annotator):
    worse = corpus.reviews(500, 5, accuracy=0.7)
    lingdrift.build(files.train, worse, out=tmp_path / "built", annotator=annotator)
    refitted = lingdrift.calibrate(profile_path, worse, out=tmp_path / "refitted")
    assert_same_profile(tmp_path / "refitted", tmp_path / "built")
    banded = lingdrift.calibrate(profile_path, worse, out=tmp_path / "banded", domains=[files.drifted])
    assert not refitted.manifest.calibration.band_scale
    assert set(banded.manifest.calibration.band_scale) == {"linguistic", "posterior"}


@pytest.mark.slow
def test_fast_mode_is_recorded_and_used_for_scoring(tmp_path, tiny_encoder):
    lingdrift.build(TRAIN, out=tmp_path / "p", options=BuildOptions(fast=True), runtime=Runtime(encoder=tiny_encoder))
    scorer = lingdrift.load(tmp_path / "p")
    assert scorer.profile.manifest.recipe.fast and scorer.annotator.encoder.identity.layers == 2
    assert ("int8" in scorer.annotator.encoder.network.description) == (int8.works() and not torch.cuda.is_available())
    elsewhere = lingdrift.load(tmp_path / "p", Runtime(precision="reference"))
    assert scorer.score(TRAIN[0]).drift == pytest.approx(elsewhere.score(TRAIN[0]).drift, abs=0.002)


def test_a_hugging_face_classifier_supplies_predictions_and_embeddings(build, real):
    rows = real.domains["products"]
    profile = build(rows[:60], rows[60:210], model="distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    assert 0.75 < profile.validation_accuracy < 0.95
    assert {"cbpe", "finetuned_cosine"} <= set(profile.manifest.calibration.estimators)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("tables.safetensors", lambda content: content[:-9], "damaged.*build it again"),
        ("manifest.json", lambda content: content[:99], "damaged.*build it again"),
        ("manifest.json", lambda content: content.replace(b'"keep_case": false', b'"keep_case": true'), "changed"),
        ("manifest.json", lambda content: json.dumps(json.loads(content) | {"format": 99}).encode(), "Upgrade"),
    ],
)
def test_a_damaged_or_newer_profile_says_what_to_do(tmp_path, profile_path, name, damage, message):
    path = shutil.copytree(profile_path, tmp_path / "p")
    (path / name).write_bytes(damage((path / name).read_bytes()))
    with pytest.raises(ProfileError, match=message):
        Profile.load(path)


def test_other_models_are_refused_but_a_moved_encoder_is_not(
    tmp_path, profile_path, tiny_encoder, make_encoder, scorer
):
    with pytest.raises(ProfileError, match="--encoder"):
        lingdrift.load(profile_path, Runtime(encoder=make_encoder(1)))
    moved = lingdrift.load(profile_path, Runtime(encoder=str(shutil.copytree(tiny_encoder, tmp_path / "moved"))))
    assert np.isclose(moved.score("A great film.").p_correct, scorer.score("A great film.").p_correct, atol=0.01)
    moved.annotator.tagger.identity = moved.annotator.tagger.identity.model_copy(update={"version": "3.7.1"})
    with pytest.raises(ProfileError, match="--tagger"):
        lingdrift.Scorer(scorer.profile, moved.annotator)
