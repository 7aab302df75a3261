import numpy as np
import pytest

from lingdrift import Runtime
from lingdrift.annotate.annotation import Request, TokenFocus
from lingdrift.annotate.annotator import Annotator


@pytest.mark.parametrize("text", ["Ada left Paris.", "Ada left Paris for good. " * 150], ids=["short", "in windows"])
def test_each_token_has_the_vector_that_the_features_average(annotator, text):
    plain, read = annotator([Request(text, None, annotator.everything, windows=3, by_token=on) for on in (False, True)])
    vectors = read.encoding.by_token
    assert plain.encoding.by_token is None
    assert vectors.dtype == np.float16 and vectors.shape == (len(read.tokens.ids), 128)
    assert vectors.astype(float).mean(0) == pytest.approx(read.encoding.features, abs=2e-3)


def test_vectors_by_token_are_not_kept_in_memory(annotator):
    size = annotator.encoder.tokenizer.size
    focus = TokenFocus(np.zeros(size, int), np.zeros((1, 128), np.float32))
    annotator([Request("Ada left.", None, focus)])
    assert annotator([Request("Ada left.", None, focus, by_token=True)])[0].encoding.by_token is not None
    assert all(kept.encoding.by_token is None for kept in annotator._recent.values())


def test_an_entry_on_disk_gains_vectors_by_token_and_keeps_what_it_held(tiny_encoder, tmp_path, monkeypatch):
    models = Annotator(tiny_encoder, Runtime(cache=tmp_path))
    with_sentence = Request("Ada left.", None, models.everything, sentence_encoder=models.encoder.identity)
    with_tokens = Request("Ada left.", None, models.everything, by_token=True)
    models([with_sentence])
    (fresh,) = models([with_tokens])
    monkeypatch.delattr(models.encoder, "network")
    first, second = models([with_sentence, with_tokens])
    assert first.encoding.sentence is not None
    assert np.array_equal(second.encoding.by_token, fresh.encoding.by_token)
