import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from lingdrift import InputError, ModelError, Runtime
from lingdrift.annotate import int8
from lingdrift.annotate.annotation import MAX_ITEMS, TAGS, Request, TokenFocus
from lingdrift.annotate.encoder import Encoder
from lingdrift.annotate.fetch import find_tagger
from lingdrift.annotate.language import checked_language, identify
from lingdrift.annotate.language_model import LanguageModel
from lingdrift.annotate.presets import MULTILINGUAL
from lingdrift.annotate.splitter import Splitter
from lingdrift.annotate.tagger import Tagger
from lingdrift.cli.demo_data import load_domains
from tests.support.languages import PHRASES, requests

TEXTS = {
    "No puedo entrar en mi cuenta": "es",
    "¿Dónde está mi pedido?": "es",
    "WO IST MEIN PAKET": "de",
    "@shop je veux un remboursement https://example.com/help/with/your/order": "fr",
    "播放 Simon and Garfunkel 的最新专辑": "zh",
    "荷物はどこですか": "ja",
    "मेरा पार्सल कहाँ है": "hi",
    "พัสดุของฉันอยู่ที่ไหน": "th",
    "Where is my parcel?": "en",
    "Senate Passes Bill On Farm Aid": "en",
    "I have no idea what happened ¯\\_(ツ)_/¯": "en",
    "": "und",
    "12:30 🙂 https://example.com": "und",
}


@pytest.mark.parametrize(("text", "code"), TEXTS.items())
def test_a_short_text_is_identified(text, code):
    found = identify(text)
    assert (found.code, found.non_english) == (code, code not in ("en", "und"))


@pytest.mark.parametrize("text", ["Reset my password", "Reset all alarms", "weather in Tioga Colorado"])
def test_short_english_that_misleads_fasttext_is_not_flagged(text):
    assert identify(text).code in ("en", "und") and not identify(text).non_english


@pytest.mark.parametrize("text", ["Tarjeta rechazada", "Error al pagar", "Factura incorrecta", "Darme de baja"])
def test_two_or_three_words_of_spanish_are_not_english(text):
    assert identify(text).non_english


def test_english_is_seldom_taken_for_another_language():
    english = [row["text"] for rows in load_domains().values() for row in rows[:300]]
    assert sum(identify(text).non_english for text in english) <= 0.01 * len(english)


@given(text=st.text())
def test_any_text_has_a_language_and_words_with_their_spans(text):
    found = identify(text)
    assert found.code == "und" or found.non_english == (found.code != "en")
    (words,) = Splitter("tr")([text])
    assert [text[start:end] for start, end in words.spans] == words.forms
    assert len(words.forms) == len(words.tags) == len(words.content) == len(words.ends_sentence)


def test_a_code_may_be_typed_as_a_locale():
    assert [checked_language(code) for code in ("de", " DE", "pt-BR", "zh_CN", "no")] == ["de", "de", "pt", "zh", "nb"]
    with pytest.raises(InputError, match="'German' is not a language's code"):
        checked_language("German")


def test_without_a_tagger_words_are_split_by_rule():
    turkish, hindi, chinese, long = Splitter("tr")(
        ["Paket ve 2 kutu geldi... Sağ ol", "पार्सल कहाँ", "买了iPad。好", "好" * 600]
    )
    assert [form for form, kept in zip(turkish.forms, turkish.content, strict=True) if kept][:2] == ["Paket", "kutu"]
    assert turkish.ends_sentence.nonzero()[0].tolist() == [7, 9]
    assert hindi.forms == ["पार्सल", "कहाँ"] and hindi.content.all()
    assert chinese.forms == ["买", "了", "iPad", "。", "好"] and chinese.content.tolist() == [1, 1, 1, 0, 1]
    assert long.truncated and len(long.forms) == MAX_ITEMS


@pytest.mark.slow
def test_german_is_tagged_as_plain_spacy_tags_it():
    texts = [row["text"] for row in requests(30, 0, "de")] + ["", "Zwei  Sätze.\nUnd noch einer"]
    folder = find_tagger(language="de")
    nlp = spacy.load(folder, exclude=["parser", "ner", "lemmatizer"])
    for text, words in zip(texts, Tagger(folder)(texts), strict=True):
        assert [TAGS[tag] for tag in words.tags] == [word.pos_ for word in nlp(text)]
        assert [text[start:end] for start, end in words.spans] == words.forms
        assert words.content.any() == bool(text)


def test_a_missing_tagger_is_named_with_the_command_that_gets_it(tmp_path, monkeypatch):
    english = find_tagger()
    monkeypatch.setenv("LINGDRIFT_HOME", str(tmp_path))
    with pytest.raises(ModelError, match=r"lt_core_news_sm .*`lingdrift fetch --language lt`"):
        find_tagger(english, "lt", download=False)


@pytest.mark.slow
def test_the_tuned_multilingual_encoder_agrees_with_the_reference_in_each_language():
    texts = [*(row["text"] for code in PHRASES for row in requests(3, 0, code)), *filter(None, TEXTS)]

    def encoded(precision):
        encoder = Encoder(MULTILINGUAL.encoder, Runtime(device="cpu", precision=precision))
        assert ("packed" in encoder.network.description) == (precision != "reference")
        tokens = encoder.tokenizer([(text, None) for text in texts])
        focus = TokenFocus(np.zeros(encoder.tokenizer.size, int))
        return encoder.encode(tokens, [Request(text, None, focus, sentence_encoder=encoder.identity) for text in texts])

    reference = encoded("reference")
    for precision, least in [("auto", 0.9995), *[("int8", 0.997)] * int8.works()]:
        for ours, theirs in zip(encoded(precision), reference, strict=True):
            assert (ours.vectors * theirs.vectors).sum(1).mean() > least and ours.sentence @ theirs.sentence > least
            assert ours.features == pytest.approx(theirs.features, abs=0.15)


def test_a_repeated_text_is_identified_once(monkeypatch):
    found = identify(text := "Ein Satz, der zweimal gesagt wird.")
    monkeypatch.setattr("lingdrift.annotate.language._words_in", None)
    assert identify(text) == found


def test_the_model_gives_the_probabilities_that_fasttext_itself_does():
    by_fasttext = {
        "да нет": {"mk": 0.6007, "bg": 0.1854},
        "londres é": {"pt": 0.928, "gl": 0.0689},
        "日本語のテキスト": {"ja": 0.9916, "zh": 0.0082},
        "qqqq zzzz": {"tr": 0.6684, "en": 0.0885},
    }
    model = LanguageModel()
    for text, expected in by_fasttext.items():
        assert model.predict(text, 2) == pytest.approx(expected, abs=1e-4)
