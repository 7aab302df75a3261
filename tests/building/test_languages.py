import pytest

import lingdrift
from lingdrift import BuildOptions, Example, Runtime
from lingdrift.building.language import language_of
from lingdrift.scoring.registry import ProfileRegistry
from tests.support.languages import requests


@pytest.mark.parametrize(
    ("counts", "expected"),
    [({"en": 900, "de": 700}, "en"), ({"en": 600, "de": 900}, "de"), ({"en": 90, "de": 90, "tr": 90}, "mul")],
)
def test_a_profiles_language_is_that_of_most_of_the_file_however_it_is_sorted(counts, expected):
    assert language_of(Example(**row) for code, count in counts.items() for row in requests(count, 0, code)) == expected


def test_text_in_no_language_keeps_the_english_tagger():
    assert language_of(Example(text=f"{number} xq{number}") for number in range(50)) == "en"


def test_a_language_without_a_tagger_has_no_structural_drift_and_says_so(tiny_encoder, tmp_path, cli):
    runtime, out = Runtime(encoder=tiny_encoder), tmp_path / "turkish"
    lingdrift.build(requests(100, 1, "tr"), requests(200, 2, "tr"), out=out, runtime=runtime)
    scorer = lingdrift.load(out, runtime)
    result = scorer.score(requests(1, 3, "tr")[0], explain=True)
    assert (result.language, result.flags) == ("tr", ["non_english", "no_tagger"])
    assert [name for name, score in result.drift.items() if score is None] == ["structural"]
    window = scorer.summarize(requests(200, 3, "tr"))
    assert window.lower < 0.85 < window.upper < window.lower + 0.2 and not window.notes
    shown = cli("inspect", out).out
    assert "no tagger for the language tr" in shown and "tr 100%" in shown and "--preset multilingual" in shown


def test_a_tagger_that_cannot_be_had_is_left_out_with_a_warning(tiny_encoder, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("LINGDRIFT_HOME", str(tmp_path))
    options, runtime = BuildOptions(language="lt"), Runtime(encoder=tiny_encoder)
    profile = lingdrift.build(requests(60, 1), out=tmp_path / "profile", options=options, runtime=runtime)
    assert not profile.manifest.recipe.tagger.tags and "lingdrift fetch --language lt" in caplog.text


@pytest.mark.slow
def test_profiles_with_one_encoder_and_different_taggers_are_served_together(tiny_encoder, tmp_path):
    runtime = Runtime(encoder=tiny_encoder)
    for code in ("de", "en"):
        lingdrift.build(requests(80, 1, code), out=tmp_path / code, runtime=runtime)
    served = ProfileRegistry(tmp_path, runtime).served
    assert [each.scorer.annotator.tagger.identity.name for each in served.values()] == [
        "de_core_news_sm",
        "en_core_web_sm",
    ]
    assert served["de"].scorer.annotator.encoder is served["en"].scorer.annotator.encoder
    own, other = (served["de"].scorer.summarize(requests(30, 2, code)).drift for code in ("de", "en"))
    assert own["structural"] < other["structural"] - 0.5
