import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support

from tests.support import corpus

UNDEFINED = ["vocabulary_undefined", "structural_undefined", "semantic_undefined"]
WORDS = st.sampled_from([*corpus.FILMS[:5], "great", "the", ".", "😀", "é", "\n", "  ", "\0", "Zephyra", "?!"])
TEXT = st.lists(WORDS, max_size=14).map(" ".join) | st.text(st.characters(codec="utf-8"), max_size=30)


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("", ["empty", *UNDEFINED]),
        (" \n ", ["empty", *UNDEFINED]),
        ("the of", ["vocabulary_undefined", "semantic_undefined"]),
        ("😀", ["structural_undefined", "semantic_undefined"]),
        ("A great film. " * 300, ["truncated"]),
        ("x" * 1_000_000, ["truncated"]),
        ("!" * 100_000, ["truncated"]),
        ("Firmware modem socket adapter?!", ["out_of_range"]),
        ("La película es muy buena pero un poco larga para los niños.", ["non_english"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_odd_text_is_flagged_and_still_estimated(scorer, text, flags):
    result = scorer.score(text)
    assert set(flags) <= set(result.flags)
    assert 0 < result.p_correct < 1
    for name, score in result.drift.items():
        assert (score is None) == (f"{name}_undefined" in result.flags) == (result.percentile[name] is None)


def test_in_domain_percentiles_are_uniform_and_unflagged(scorer):
    results = list(scorer.pipe(corpus.reviews(300, 9)))
    assert [result.id for result in results] == [f"9-{number}" for number in range(300)]
    assert sum(bool(result.flags) for result in results) < 15
    assert sum(result.percentile["semantic"] for result in results) / 300 == pytest.approx(0.5, abs=0.08)


def test_a_label_changes_no_score_and_no_estimate(scorer):
    rows = corpus.reviews(100, 9)
    assert list(scorer.pipe(rows)) == list(scorer.pipe(corpus.unlabelled(rows, correct=False)))
    labelled, wrong = scorer.summarize(rows), scorer.summarize(corpus.unlabelled(rows, correct=False))
    assert (labelled.expected_accuracy, labelled.lower) == (wrong.expected_accuracy, wrong.lower)
    assert (labelled.observed_accuracy, wrong.observed_accuracy) == (corpus.accuracy_of(rows), 0)


def test_the_estimator_follows_the_fields_sent(scorer):
    text = "The film was great and the plot seemed lovely."
    assert scorer.score(text).estimator == "linguistic"
    assert scorer.score(text, confidence=0.9).estimator == "cbpe"
    assert (
        scorer.score(text, prediction="positive").p_correct
        > 0.8
        > 0.3
        > scorer.score(text, prediction="negative").p_correct
    )
    stranger = scorer.score(text, prediction="neutral")
    assert (stranger.estimator, stranger.p_correct, stranger.flags) == ("unknown_class", 0, ["unknown_class"])


def test_a_result_has_the_prediction_the_likely_class_and_the_novelty(scorer):
    wrong = scorer.score(
        "The film was great and the plot seemed lovely.", probabilities={"negative": 0.6, "positive": 0.4}
    )
    assert (wrong.prediction, wrong.likely_class, wrong.estimator) == ("negative", "positive", "posterior")
    assert scorer.score("The film was awful and the plot seemed boring.").likely_class == "negative"
    usual, strange = (scorer.summarize(corpus.reviews(300, 9, nouns=nouns)) for nouns in (corpus.FILMS, corpus.GADGETS))
    assert usual.novel_share < 0.03 and strange.novel_share > 0.1  # the tiny encoder knows no meanings
    assert scorer.score("Firmware modem socket adapter?!").novelty > 0.99


def test_a_file_has_expected_and_observed_figures_by_class(scorer):
    rows = corpus.reviews(400, 9, positive=0.3)
    window, predicted = scorer.summarize(rows), [row["probabilities"]["positive"] > 0.5 for row in rows]
    truth = precision_recall_fscore_support([row["label"] == "positive" for row in rows], predicted, average="binary")
    report = window.classes["positive"]
    assert report.predicted == report.observed.predicted == sum(predicted)
    for measure, value in zip(("precision", "recall", "f1"), truth, strict=False):
        assert getattr(report.observed, measure).value == pytest.approx(value)
        assert getattr(report, measure).lower < value < getattr(report, measure).upper
    assert report.observed.confused_with == {"negative": pytest.approx(1 - truth[0])}
    assert window.macro_f1.lower < window.observed_macro_f1.value < window.macro_f1.upper


def test_one_text_many_times_is_not_a_large_sample(scorer):
    rows = corpus.reviews(300, 9)
    varied, repeated = scorer.summarize(rows), scorer.summarize(rows[:10] * 30)
    assert repeated.upper - repeated.lower > 1.5 * (varied.upper - varied.lower)


@given(TEXT, st.none() | TEXT)
def test_contributions_add_up_and_point_at_their_words(scorer, text, pair):
    result = scorer.score(text, text_pair=pair, explain=True, baselines=True)
    json.loads(result.model_dump_json(), parse_constant=pytest.fail)
    for name, explanation in result.explanation.items():
        assert sum(term.contribution for term in explanation.contributions) == pytest.approx(result.drift[name] or 0)
        for term in explanation.contributions:
            assert {"text": text, "text_pair": pair}[term.field][term.start : term.end] == term.text
            assert term.text.strip() or name == "structural"


def test_an_explanation_names_the_new_word_and_the_words_of_each_sequence(scorer):
    result = scorer.score("😀 The film was great.", text_pair="The router was great.", explain=True)
    vocabulary, structural, semantic = result.explanation.values()
    top = next(term for term in vocabulary.contributions if term.text == "router")
    assert (top.field, top.start, top.end, top.unusual) == ("text_pair", 4, 10, True)
    assert vocabulary.perplexity == pytest.approx(math.exp(vocabulary.score)) and semantic.perplexity is None
    covered = {tuple(term.tags): term.text for term in structural.contributions if term.field == "text_pair"}
    assert covered["SEP", "DET", "NOUN", "AUX", "ADJ"] == "The router was great"
    assert "explanation" not in scorer.score("A film.").model_dump()
