import random
import string
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
import spacy

from lingdrift import Runtime
from lingdrift.annotate.annotation import TAGS, Request
from lingdrift.annotate.annotator import Annotator
from lingdrift.annotate.fetch import find_tagger
from lingdrift.annotate.tagger import REMEMBERED_STRINGS, Tagger
from lingdrift.annotate.tagger_pool import TaggerPool
from lingdrift.cli.demo_data import load_domains
from tests.support import corpus


@pytest.mark.parametrize("tuned", [True, False], ids=["the small pipeline", "any other"])
@pytest.mark.slow
def test_tags_and_sentences_are_those_of_plain_spacy_without_its_parser(monkeypatch, tuned):
    if not tuned:
        monkeypatch.setattr("lingdrift.annotate.tagger.is_small_network", lambda nlp: False)
        monkeypatch.setattr("lingdrift.annotate.tagger._named_in_rules", lambda rules: None)
    tagger = Tagger(find_tagger())
    assert (tagger._network is not None) == (tagger._named_words is not None) == tuned
    texts = [row["text"] for rows in load_domains().values() for row in rows[:150]] + ["Two  spaces.\nWe're gonna go"]
    texts += ["Done.", '"So," he said?! (Yes.) . No', "", ".", "...", " ", "x", "\u00a0\t好。好"]
    nlp = spacy.load(find_tagger(), exclude=["parser", "ner", "lemmatizer"])
    nlp.add_pipe("sentencizer")
    for text, words, doc in zip(texts, tagger(texts), nlp.pipe(texts), strict=True):
        assert [TAGS[tag] for tag in words.tags] == [word.pos_ for word in doc]
        assert [text[start:end] for start, end in words.spans] == words.forms
        assert np.flatnonzero(words.ends_sentence).tolist() == [sentence.end - 1 for sentence in doc.sents]
    assert [words.forms for words in tagger(["", ""])] == [[], []]


@pytest.mark.slow
def test_100000_distinct_words_leave_a_bounded_trace_and_change_no_tag(annotator):
    tagger, draw = Tagger(find_tagger()), random.Random(0)
    texts = [row["text"] for rows in load_domains().values() for row in rows[:40]]
    before = [(words.forms, words.tags.tolist()) for words in annotator.tagger(texts)]
    strings = len(tagger._nlp.vocab.strings)
    for _ in range(10):
        tagger([" ".join("".join(draw.choices(string.ascii_lowercase, k=8)) for _ in range(100)) for _ in range(100)])
    assert len(tagger._nlp.vocab.strings) < strings + REMEMBERED_STRINGS + 5000
    assert [(words.forms, words.tags.tolist()) for words in tagger(texts)] == before
    assert len(tagger._rulings) < 25_000


@pytest.mark.slow
def test_a_pool_starts_for_enough_text_tags_alike_and_outlives_a_dead_process(annotator, monkeypatch):
    texts = [row["text"] for row in corpus.reviews(40, 0)]
    expected = [words.tags.tolist() for words in annotator.tagger(texts)]
    monkeypatch.setattr("lingdrift.annotate.tagger_pool._WORTH_A_POOL", 2 * sum(map(len, texts)))
    here = []
    pool = TaggerPool(lambda some: here.append(some) or annotator.tagger(some), find_tagger(), 2)

    def tags():
        return [words.tags.tolist() for words in pool.start(texts)()]

    try:
        assert tags() == expected and not pool._children
        assert tags() == expected and len(here) == 2  # it does not wait for the processes to load
        assert all(child.socket.poll(300) for child in pool._children)
        assert tags() == expected and len(here) == 2
        processes = [child.process for child in pool._children]
        processes[1].kill()
        assert tags() == expected and len(here) == 3
        assert all(process.returncode is not None for process in processes)
    finally:
        pool.close()


SCRIPT = """
import os
from lingdrift.annotate import tagger_pool
from lingdrift.annotate.fetch import find_tagger

open("runs", "a").write("x")
tagger_pool._WORTH_A_POOL = 0
pool = tagger_pool.TaggerPool(lambda texts: "here", find_tagger(), 1)
pool.start(["Fine."] * 16)()
pool._children[0].socket.poll(300)
print(pool.start(["A film."] * 16)()[0].forms, flush=True)
os._exit(0)
"""


@pytest.mark.slow
def test_a_script_needs_no_main_guard_and_its_taggers_end_with_it(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    # The tagger has the script's stderr, so this returns only once both have ended.
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert (done.stdout.strip(), done.stderr) == ("['A', 'film', '.']", "")
    assert (tmp_path / "runs").read_text() == "x"


@pytest.mark.slow
def test_the_words_of_an_abandoned_batch_are_not_taken_for_the_next(annotator, monkeypatch):
    monkeypatch.setattr("lingdrift.annotate.tagger_pool._WORTH_A_POOL", 0)
    with closing(TaggerPool(annotator.tagger, find_tagger(), 1)) as pool:
        pool.start(["First"] * 16)()
        assert pool._children[0].socket.poll(300)
        pool.start(["Abandoned"] * 16)
        assert [words.forms for words in pool.start(["Next"] * 16)()] == [["Next"]] * 16


def test_the_cache_on_disk_spares_the_models(tiny_encoder, tmp_path, monkeypatch):
    first, second = (Annotator(tiny_encoder, Runtime(cache=place)) for place in (tmp_path, str(tmp_path)))
    (fresh,) = first([Request("A great film.", "Truly.", first.everything)])
    monkeypatch.delattr(second.encoder, "network")
    (kept,) = second([Request("A great film.", "Truly.", first.everything)])
    assert kept.words.forms == fresh.words.forms
    assert np.allclose(kept.encoding.vectors, fresh.encoding.vectors, atol=1e-3)
    assert np.array_equal(kept.encoding.features, fresh.encoding.features)


def test_a_repeated_text_is_annotated_once_in_bounded_memory(scorer, monkeypatch):
    annotator, seen = scorer.annotator, []
    encode = annotator.encoder.encode
    monkeypatch.setattr(
        annotator.encoder, "encode", lambda tokens, requests: seen.extend(tokens) or encode(tokens, requests)
    )
    monkeypatch.setattr(annotator, "remembered_tokens", 500)
    list(scorer.pipe(["Said twice, and once more."] * 2))
    scorer.score("Said twice, and once more.")
    assert len(seen) == 1
    list(scorer.pipe(f"Text {number}" for number in range(50)))
    assert len(annotator._recent) < 10
