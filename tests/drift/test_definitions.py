"""Each score against a slow, literal reading of its definition, made with plain spaCy and transformers."""

import math
from collections import Counter, defaultdict
from statistics import fmean

import numpy as np
import pytest
import spacy
import torch
import transformers
from scipy.spatial.distance import cosine, jensenshannon
from tokenizers import Tokenizer

import lingdrift
from lingdrift.annotate.annotator import Annotator
from lingdrift.annotate.fetch import find_tagger
from tests.support import corpus

OPEN = {"ADJ", "ADV", "INTJ", "NOUN", "PROPN", "VERB"}
TRAIN = [{"text": row["text"]} for row in corpus.reviews(40, 1)] + [
    {"text": "Great Music!", "text_pair": "Wow, Anna sang."}
]
TRAIN = [row | {"embedding": [number % 3, 1.0, -2.0]} for number, row in enumerate(TRAIN)]
PROBES = [
    {"text": "The film was great. Great music, great router!"},
    {"text": "Was the plot  awful?", "text_pair": "My friend thought the Music was poor."},
    {"text": "A lovely story. " * 200},
]


class Literal:
    def __init__(self, encoder, keep_case):
        self.nlp = spacy.load(find_tagger(), exclude=["parser", "ner", "lemmatizer"])
        self.nlp.add_pipe("sentencizer")
        self.tokenizer, self.keep_case = Tokenizer.from_file(f"{encoder}/tokenizer.json"), keep_case
        self.tokenizer.enable_truncation(512)
        self.model = transformers.AutoModel.from_pretrained(encoder)

    def doc(self, row):
        return self.nlp(self.nlp.make_doc(" ".join(filter(None, (row["text"], row.get("text_pair")))))[:512].as_doc())

    def words(self, row):
        return [w.text if self.keep_case else w.lower_ for w in self.doc(row) if w.pos_ in OPEN and not w.is_stop]

    def grams(self, row):
        items = [tag for sentence in self.doc(row).sents for tag in [*(w.pos_ for w in sentence), "SEP"]][:512]
        items = ["SEP"] * 4 + items
        return [tuple(items[i - 4 : i + 1]) for i in range(4, len(items))]

    def tokens(self, row):
        ids = self.tokenizer.encode(row["text"], row.get("text_pair")).ids
        with torch.no_grad():
            states = self.model(torch.tensor([ids]), output_hidden_states=True).hidden_states
        return list(zip(ids, ((states[-1] + states[-2]) / 2)[0].numpy(), strict=True))

    def vocabulary(self, row):
        counts = Counter(word for each in TRAIN for word in self.words(each))
        return fmean(-math.log((counts[word] or min(counts.values())) / counts.total()) for word in self.words(row))

    def structural(self, row):
        seen = [gram for each in TRAIN for gram in self.grams(each)]
        contexts = [gram[:4] for gram in seen]
        return fmean(-math.log((seen.count(gram) + 1) / (contexts.count(gram[:4]) + 19)) for gram in self.grams(row))

    def semantic(self, row, lexicon=None):
        lexicon = lexicon or {word.lower() for each in TRAIN for word in self.words(each)}
        forms = [form for word in lexicon for form in (f" {word}", word.capitalize(), f" {word.capitalize()}")]
        content = {
            ids[0] for form in forms if len(ids := self.tokenizer.encode(form, add_special_tokens=False).ids) == 1
        }
        uses = defaultdict(list)
        for token, vector in (pair for each in TRAIN for pair in self.tokens(each)):
            uses[token].append(vector)
        return fmean(fmean(cosine(v, use) for use in uses[t]) for t, v in self.tokens(row) if t in content and uses[t])


@pytest.fixture(scope="module")
def exact(tiny_encoder):
    return Annotator(tiny_encoder, lingdrift.Runtime(precision="fp32", device="cpu"))


def scorer_for(tmp_path, annotator, **options):
    held_out = [row["text"] for row in corpus.reviews(120, 2)]
    profile = lingdrift.build(
        TRAIN, held_out, out=tmp_path / "p", options=lingdrift.BuildOptions(**options), annotator=annotator
    )
    return lingdrift.Scorer(profile, annotator)


@pytest.mark.parametrize("keep_case", [False, True])
@pytest.mark.slow
def test_the_three_scores(tmp_path, tiny_encoder, exact, keep_case):
    scorer, literal = scorer_for(tmp_path, exact, keep_case=keep_case), Literal(tiny_encoder, keep_case)
    for row in PROBES:
        drift = scorer.score(row).drift
        assert drift["vocabulary"] == pytest.approx(literal.vocabulary(row))
        assert drift["structural"] == pytest.approx(literal.structural(row))
        assert drift["semantic"] == pytest.approx(literal.semantic(row), abs=1e-4)


def test_a_treebank_decides_which_tokens_are_content(tmp_path, tiny_encoder, exact):
    entries = [("Music", "NOUN"), ("was", "VERB"), ("film", "ADP")]
    (lexicon := tmp_path / "a.conllu").write_text(
        "".join(f"1\t{w}\t_\t{tag}\t_\t_\t_\t_\t_\t_\n" for w, tag in entries)
    )
    score = scorer_for(tmp_path, exact, lexicon=lexicon).score(PROBES[0]).drift["semantic"]
    assert score == pytest.approx(Literal(tiny_encoder, False).semantic(PROBES[0], {"music"}), abs=1e-4)


def test_the_baselines(tmp_path, tiny_encoder, exact):
    literal, row = Literal(tiny_encoder, False), PROBES[0] | {"embedding": [1.0, 2.0, 3.0]}

    def shares(rows):
        ids = [token for each in rows for token, _ in literal.tokens(each) if token not in (0, 2)]
        return np.bincount(ids, minlength=50265) / len(ids)

    def centre(vectors):
        return np.mean([vector / np.linalg.norm(vector) for vector in vectors], 0)

    def pooled(each):
        return np.mean([vector for _, vector in literal.tokens(each)], 0)

    own, training = shares([row]), shares(TRAIN)
    assert scorer_for(tmp_path, exact).score(row, baselines=True).baselines == pytest.approx(
        {
            "token_js_divergence": jensenshannon(own, training) ** 2,
            "token_cross_entropy": -own @ np.log(np.where(training > 0, training, training[training > 0].min())),
            "pretrained_cosine": cosine(pooled(row), centre(map(pooled, TRAIN))),
            "finetuned_cosine": cosine(row["embedding"], centre(np.array([each["embedding"] for each in TRAIN]))),
        },
        abs=1e-5,
    )
