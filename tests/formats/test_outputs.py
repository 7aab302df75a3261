import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lingdrift import Example, InputError, ReadOptions, Source
from lingdrift.examples.single_label import SingleLabel
from lingdrift.formats.wire.incoming import read_example, require_fit
from tests.support.routes import ROUTES


def token(text, p, **rivals):
    top = [{"token": rival, "logprob": math.log(q)} for rival, q in rivals.items()]
    return {"token": text, "logprob": math.log(p), "top_logprobs": top}


def chat(*tokens):
    message = {"role": "assistant", "content": "".join(each["token"] for each in tokens)}
    return {"id": "r1", "choices": [{"index": 0, "message": message, "logprobs": {"content": list(tokens)}}]}


def answer(example):
    """The class and its probability. A profile turns a score into these; here class 1 is the positive one."""
    if example.score is not None:
        chosen = example.prediction or str(int(example.score >= 0.5))
        return chosen, example.score if chosen == "1" else 1 - example.score
    return example.prediction, example.confidence


OUTPUTS = {
    "a class": ("Positive", "positive", None),
    "an index": (1, "1", None),
    "an index as a float": (1.0, "1", None),
    "a stray sentence": ("Well, 2 of 3 {maybe}", "well, 2 of 3 {maybe}", None),
    "probabilities by index": ([0.07, 0.93], "1", 0.93),
    "probabilities by name": ({"negative": 0.07, "positive": 0.93}, "positive", 0.93),
    "classes that are called like keys": ({"name": 0.07, "address": 0.93}, "address", 0.93),
    "KServe's Hugging Face runtime": ({"0": 0.0012, "1": 0.9988}, "1", 0.9988),
    "a map of logits": ({"0": -2.1, "1": 2.3}, "1", 0.988),
    "logits": ([-2.1, 2.3], "1", 0.988),
    "logits that say so": ({"logits": [0.2, 0.1]}, "0", 0.525),
    "log-probabilities": ({"no": math.log(0.07), "yes": math.log(0.93)}, "yes", 0.93),
    "one logit": ([2.3], "1", 0.909),
    "one probability": ([0.08], "0", 0.92),
    "one score": ({"score": 0.93}, "1", 0.93),
    "a pipeline's top class": ([{"label": "POSITIVE", "score": 0.93}], "positive", 0.93),
    "a top class of many": ({"label": "card_lost", "score": 0.3}, "card_lost", 0.3),
    "TEI": ([{"score": 0.93, "label": "b"}, {"score": 0.07, "label": "a"}], "b", 0.93),
    "multi-label": ([{"label": "a", "score": 0.9}, {"label": "b", "score": 0.8}], "a", 0.9),
    "zero-shot": ({"sequence": "t", "labels": ["b", "a"], "scores": [0.93, 0.07]}, "b", 0.93),
    "JSON in a string": ('{"label": "POSITIVE", "score": 0.93}', "positive", 0.93),
    "JSON in a fence": ('```json\n{"label": "a", "confidence": 0.9}\n```', "a", 0.9),
    "a linear learner's 1": ({"score": 0.93, "predicted_label": 1}, "1", 0.93),
    "a linear learner's 0": ({"score": 0.08, "predicted_label": 0}, "0", 0.92),
    "a linear learner's threshold": ({"score": 0.62, "predicted_label": 0}, "0", 0.38),
    "a linear learner of three": ({"score": [0.1, 0.2, 0.7], "predicted_label": 2}, "2", 0.7),
    "BlazingText": ({"label": ["__label__a"], "prob": [0.4]}, "a", 0.4),
    "fastText": ([["__label__a", "__label__b"], [1.00001, 0.00001]], "a", 1.0),
    "JumpStart": ({"probabilities": [0.07, 0.93], "labels": ["a", "b"], "predicted_label": "b"}, "b", 0.93),
    "Comprehend": ({"Classes": [{"Name": "b", "Score": 0.93}, {"Name": "a", "Score": 0.07}]}, "b", 0.93),
    "Rasa": ({"name": "greet", "confidence": 0.93}, "greet", 0.93),
    "nested": ({"result": {"intent": {"name": "greet", "confidence": 0.93}}}, "greet", 0.93),
    "pairs": ([["a", 0.07], ["b", 0.93]], "b", 0.93),
    "a class and its probability": (["positive", 0.93], "positive", 0.93),
    "a CSV line": ("1.0,0.93", "1", 0.93),
    "a CSV line with a score": ("0.0,0.08", "0", 0.92),
    "a CSV line of probabilities": ("0.07,0.93", "1", 0.93),
    "Autopilot": ("b,0.93,\"[0.07, 0.93]\",\"['a', 'b']\"", "b", 0.93),
    "NumPy's print": ("[0.07 0.93]", "1", 0.93),
    "NumPy's repr": ("array([[7.0e-02,\n 9.3e-01]], dtype=float32)", "1", 0.93),
    "NumPy's scalars": ("{'a b': np.float32(0.07), np.str_('c d'): np.float64(0.93)}", "c d", 0.93),
    "torch's repr": ("tensor([-2.1000,  2.3000], grad_fn=<AddBackward0>)", "1", 0.988),
    "a chat with no log-probabilities": ({"choices": [{"message": {"content": "Positive."}}]}, "positive", None),
    "a chat": (chat(token("Yes", 0.8, Yes=0.8, No=0.07, **{" yes": 0.13})), "yes", 0.93),
    "a class of two tokens": (chat(token("neg", 0.9), token("ative", 0.5), token(".", 0.1)), "negative", 0.45),
    "a chat in JSON": (chat(token('{"label": "', 0.5), token("spam", 0.9), token('"}', 0.5)), "spam", 0.9),
    "a completion": (
        {"choices": [{"text": " no", "logprobs": {"tokens": [" no"], "token_logprobs": [math.log(0.6)]}}]},
        "no",
        0.6,
    ),
    "top tokens alone": ([{"token": "a", "logprob": -2.0}, {"token": "b", "logprob": math.log(0.8)}], "b", 0.8),
}


@pytest.mark.parametrize("route", ROUTES)
def test_every_shape_of_output_reads_the_same_by_every_route(tmp_path, route):
    for name, (output, prediction, confidence) in OUTPUTS.items():
        (example,) = ROUTES[route]([output], tmp_path)
        assert (name, *answer(example)) == (name, prediction, pytest.approx(confidence, abs=1e-3))


@pytest.mark.parametrize("route", ROUTES)
def test_numbers_that_may_be_logits_are_refused_with_advice_that_works(tmp_path, route):
    with pytest.raises(InputError, match=r"(--numbers |numbers=|send as `)logits.*probabilities"):
        ROUTES[route]([[0.2, 0.1]], tmp_path)
    assert answer(ROUTES[route]([[0.2, 0.1]], tmp_path, "logits")[0]) == ("0", pytest.approx(0.525, abs=1e-3))
    assert answer(ROUTES[route]([[0.2, 0.1]], tmp_path, "probabilities")[0]) == ("0", 0.2)


@pytest.mark.parametrize("route", sorted(set(ROUTES) - {"http"}))
def test_other_outputs_of_the_model_settle_what_one_leaves_open(tmp_path, route):
    def answers(*outputs):
        return [(name, round(p, 3)) for name, p in map(answer, ROUTES[route](list(outputs), tmp_path))]

    assert answers([0.4], [2.3]) == [("1", 0.599), ("1", 0.909)]
    assert answers([0.3, 0.7], [-2.1, 2.3]) == [("1", 0.599), ("1", 0.988)]
    assert answers(1.0, 0.08) == [("1", 1), ("0", 0.92)]
    assert answers("0.0,1.0", "1.0,0.93") == [("0", 1), ("1", 0.93)]
    assert answers("0.0,1.0", "0.25,0.75") == [("1", 1), ("1", 0.75)]
    assert answers("ham,0.08", "ham,0.62", "spam,0.93") == [("ham", 0.92), ("ham", 0.38), ("spam", 0.93)]
    assert answers("0,0.4", "1,0.45", "2,0.9") == [("0", 0.4), ("1", 0.45), ("2", 0.9)]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"output": "0.0,1.0"}, "class 0 and its probability"),
        ({"output": [93, 7.0]}, "percentages"),
        ({"output": {"status": "ok", "model": "m"}}, "no class and no numbers"),
        ({"output": {"labels": ["a", "b"], "scores": [0.9]}}, "2 classes have 1 numbers"),
        ({"output": [[0.1, 0.9], [0.8, 0.2]]}, "one example's output"),
        ({"probabilities": {"a": 3.2, "b": -1}}, "send as `logits`"),
        ({"probabilities": 0.62, "prediction": 0}, "send as `confidence`, or send as `score`"),
        ({"probabilities": "[0.1 0.2 ... 0.1]"}, "probabilities: expected"),
        ({"probabilities": "__import__('os').getcwd()"}, "probabilities: expected"),
    ],
)
def test_what_is_unreadable_or_ambiguous_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        read_example({"text": "t"} | fields)


def test_arrays_and_a_prediction_beside_an_output_are_taken():
    example = read_example({"text": "t", "logits": np.array([[-2.1, 2.3]]), "prediction": np.int64(0)})
    assert answer(example) == ("0", pytest.approx(0.012, abs=1e-3))
    assert not example.prediction_derived


def test_what_was_read_is_held_against_the_profiles_classes():
    task = SingleLabel(("negative", "positive"))
    by_index = Example(text="t", probabilities=[0.07, 0.93])
    mapped = task.also_named({"0": "negative", "1": "positive"})
    require_fit(by_index, mapped)
    require_fit(Example(text="t", prediction="I cannot say"), task)
    named = Example(text="t", probabilities=[0.38, 0.62], prediction="negative")
    require_fit(named, task)
    assert (named.confidence, mapped.decided(named).confidence) == (0.62, 0.38)


def top(p):
    return max(range(len(p)), key=p.__getitem__)


def ranked(p):
    return sorted(enumerate(p), key=lambda entry: -entry[1])


# From the probabilities of the classes 0, 1, ..., and a shift that logits are free to have.
SHAPES = [
    lambda p, shift: p,
    lambda p, shift: [p],
    lambda p, shift: {str(c): q for c, q in ranked(p)},
    lambda p, shift: [{"label": str(c), "score": q} for c, q in ranked(p)],
    lambda p, shift: {"label": str(top(p)), "score": max(p)},
    lambda p, shift: {"labels": [str(c) for c, _ in ranked(p)], "scores": [q for _, q in ranked(p)]},
    lambda p, shift: {"label": [f"__label__{top(p)}"], "prob": [max(p)]},
    lambda p, shift: {"probabilities": p, "labels": list(range(len(p))), "predicted_label": top(p)},
    lambda p, shift: {"result": {"intent": {"name": str(top(p)), "confidence": max(p)}}},
    lambda p, shift: {"score": p[1] if len(p) == 2 else p, "predicted_label": top(p)},
    lambda p, shift: [math.log(q) + shift for q in p],
    lambda p, shift: {"logits": {str(c): math.log(q) + shift for c, q in enumerate(p)}},
    lambda p, shift: {"logit": math.log(p[1] / p[0])} if len(p) == 2 else p,
    lambda p, shift: [p[1]] if len(p) == 2 else p,
    lambda p, shift: f"{top(p):.1f},{max(p)}",
    lambda p, shift: f"{top(p)},{p[1]}" if len(p) == 2 else p,
    lambda p, shift: ",".join(map(str, p)),
    lambda p, shift: str(np.array(p)),
    lambda p, shift: repr(np.array(p, np.float32)),
    lambda p, shift: chat(token(str(top(p)), max(p), **{str(c): q for c, q in enumerate(p)})),
]


@pytest.mark.slow
@pytest.mark.parametrize("shape", range(len(SHAPES)))
@given(st.integers(0, 2**32), st.sampled_from(sorted(ROUTES)), st.sampled_from([None, json.dumps, repr]))
def test_predictions_in_any_shape_read_back_the_same_or_are_refused(tmp_path_factory, shape, seed, route, printed):
    random = np.random.default_rng(seed)
    # A lone call cannot show that a model has a third class: there the profile's check does.
    width = 2 if route == "http" else random.choice([2, 2, 3, 7])
    rows = random.dirichlet(np.full(width, random.choice([0.5, 3])), random.choice([1, 30]) if width == 2 else 30)
    shift = random.normal(0, 3)
    outputs = [SHAPES[shape](row, shift) for row in rows.tolist()]
    outputs = [printed(output) if printed and not isinstance(output, str) else output for output in outputs]
    try:
        examples = ROUTES[route](outputs, tmp_path_factory.getbasetemp())
    except InputError as error:
        assert "logits" in str(error) and shape == 10, "only logits that all lie from 0 to 1 are ambiguous"
    else:
        expected = [(str(row.argmax()), pytest.approx(row.max(), abs=1e-6)) for row in rows]
        assert list(map(answer, examples)) == expected


KEYS = ["label", "labels", "score", "scores", "logits", "prediction", "choices", "logprob", "token", "logprobs", "a"]
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["a", "0.5", "1,0.5", "[", "", "{}"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(KEYS),
            inner,
            max_size=3,
        )
    ),
    max_leaves=8,
)


@given(st.lists(json_values, min_size=10, max_size=10))
@pytest.mark.slow
def test_no_output_raises_anything_but_a_refusal(outputs):
    for output in outputs:
        for route in ("http", "kserve", "sagemaker"):
            try:
                assert len(ROUTES[route]([output])) == 1
            except InputError as error:
                assert str(error)
        list(Source([{"text": "t", "prediction": output, "probs": output}], ReadOptions(skip_bad_rows=True)))
