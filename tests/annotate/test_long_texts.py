from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lingdrift
from lingdrift import BuildOptions, InputError
from lingdrift.annotate.annotation import Request
from lingdrift.annotate.long_texts import spread
from lingdrift.annotate.options import MAX_WINDOWS
from tests.support import corpus


def story(sentences, seed=0, **options):
    return " ".join(row["text"] for row in corpus.reviews(sentences, seed, **options))


@given(
    unit=st.sampled_from(["A short one. ", "word ", "好"]),
    fits=st.integers(100, 3000),
    times=st.floats(1, 30),
    most=st.integers(2, MAX_WINDOWS),
)
def test_windows_fit_never_overlap_and_reach_both_ends(unit, fits, times, most):
    text = (unit * int(fits * times))[: int(fits * times)]
    spans = spread(text, fits, most)
    assert 2 <= len(spans) <= most and spans[0][0] == 0 and spans[-1][1] == len(text)
    assert all(0 < end - start <= fits for start, end in spans)
    gaps = [after[0] - before[1] for before, after in pairwise(spans)]
    assert min(gaps) >= 0 and max(gaps) - min(gaps) <= 0.3 * fits + 1
    if times < 0.79 * most:
        assert not any(gaps)
    if unit != "好":
        assert all(start % len(unit) == 0 for start, _ in spans)


@pytest.mark.parametrize(
    ("text", "pair"),
    [(story(100), None), (story(45), story(50, 1)), ("Is it so?", story(90)), (story(90), "It is.")],
    ids=["one text", "both long", "long second", "long first"],
)
def test_a_text_that_the_windows_cover_is_read_whole_and_spans_point_into_it(annotator, text, pair):
    start, whole = annotator([Request(text, pair, annotator.everything, True, windows=count) for count in (1, 5)])
    joined = f"{text} {pair}" if pair else text
    assert start.tokens.truncated and not whole.tokens.truncated and not whole.words.truncated
    assert "".join(whole.words.forms) == joined.replace(" ", "")
    assert [joined[a:b] for a, b in whole.words.spans] == whole.words.forms
    ids, spans = (each[whole.encoding.positions] for each in (whole.tokens.ids, whole.tokens.spans))
    assert [joined[a:b] for a, b in spans] == annotator.encoder.tokenizer.spellings(ids)
    assert len(whole.encoding.vectors) == len(ids) > 1.5 * len(start.encoding.vectors)


def test_features_are_the_mean_over_every_token_that_was_read(annotator):
    text, identity = story(60), annotator.encoder.identity

    def read(text, windows=1):
        return annotator([Request(text, None, annotator.everything, True, identity, windows)])[0]

    whole = read(text, 4)
    parts = [read(text[a:b].rstrip()) for a, b in spread(text, read(text).tokens.spans.max(), 4)]
    expected = sum(len(part.tokens.ids) * part.encoding.features for part in parts) / len(whole.tokens.ids)
    assert whole.encoding.features == pytest.approx(expected, abs=1e-2)
    assert np.linalg.norm(whole.encoding.sentence) == pytest.approx(1)


@pytest.mark.parametrize("text", [story(50) * 300, "!" * 10**6, " " * 10**6, "好" * 10**5], ids=range(4))
def test_the_work_is_bounded_whatever_the_text_and_what_was_skipped_is_flagged(annotator, text):
    (read,) = annotator([Request(text, None, annotator.everything, windows=3)])
    assert read.tokens.truncated and len(read.tokens.ids) <= 3 * 512 and len(read.words.forms) <= 3 * 512


def test_a_profile_keeps_its_windows_and_sees_drift_late_in_a_text_that_one_without_misses(annotator, tmp_path):
    train = [*corpus.reviews(150, 1), *({"text": story(70, seed), "label": "positive"} for seed in range(3))]
    usual, late = story(110, 9), f"{story(50, 9)} {story(60, 8, nouns=corpus.GADGETS)}"
    rises, short = {}, {}
    for count in (1, 5):
        options = BuildOptions(long_text_windows=count)
        lingdrift.build(train, out=tmp_path / str(count), options=options, annotator=annotator)
        scorer = lingdrift.Scorer(lingdrift.Profile.load(tmp_path / str(count)), annotator)
        assert lingdrift.inspect(scorer.profile).recipe.long_text_windows == count
        before, after = scorer.score(usual), scorer.score(late, explain=True)
        rises[count] = after.drift["vocabulary"] - before.drift["vocabulary"]
        assert ("truncated" in after.flags) == (count == 1)
        short[count] = scorer.annotator([scorer.request(lingdrift.Example(text="A great film."))])[0].tokens.ids
    assert rises[1] == 0 and rises[5] > 0.03
    assert np.array_equal(*short.values())
    for dimension in after.explanation.values():
        assert max(each.end for each in dimension.contributions) > len(late) - 30


@pytest.mark.parametrize("count", [0, MAX_WINDOWS + 1, 2.5, True])
def test_an_impossible_number_of_windows_is_refused(count):
    with pytest.raises(InputError, match="1 to 8 windows"):
        BuildOptions(long_text_windows=count)
