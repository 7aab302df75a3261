import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers

import lingdrift
from lingdrift import InputError, ModelError, Runtime
from lingdrift.annotate import int8
from lingdrift.annotate.annotation import Request, TokenFocus
from lingdrift.annotate.annotator import Annotator
from lingdrift.annotate.encoder import Encoder
from lingdrift.annotate.fetch import find_hub_model
from lingdrift.annotate.hardware import choose_device
from lingdrift.annotate.options import DEFAULT_ENCODER, usable_cpus
from tests.support import corpus

TEXTS = [("", None), ("Fine.", None), ("A <pad> b </s>", "and a second text"), ("word " * 700, None)]
TEXTS += [(row["text"], None) for row in corpus.reviews(12, 0)]


def encode(encoder, texts=TEXTS, pooled=True):
    focus = TokenFocus(np.zeros(encoder.tokenizer.size, int))
    return encoder.encode(encoder.tokenizer(texts), [Request(*text, focus, pooled) for text in texts])


def mean_cosine(ours, theirs):
    return np.concatenate([(a.vectors * b.vectors).sum(1) for a, b in zip(ours, theirs, strict=True)]).mean()


@pytest.mark.parametrize("precision", ["fp32", "bf16", "reference", *["int8"] * int8.works()])
def test_every_path_gives_the_mean_of_transformers_last_two_layers(tiny_encoder, precision):
    encoder = Encoder(tiny_encoder, Runtime(device="cpu", precision=precision))
    model, tolerance = (
        transformers.AutoModel.from_pretrained(tiny_encoder),
        0.06 if precision in ("bf16", "int8") else 1e-4,
    )
    for tokens, ours in zip(encoder.tokenizer(TEXTS), encode(encoder), strict=True):
        with torch.no_grad():
            states = model(torch.tensor(tokens.ids)[None], output_hidden_states=True).hidden_states
        top = ((states[-1] + states[-2]) / 2)[0].numpy()
        assert (ours.vectors * top).sum(1) / np.linalg.norm(top, axis=1) == pytest.approx(1, abs=tolerance / 100)
        assert ours.pooled == pytest.approx(top.mean(0), abs=tolerance)
        assert ours.features == pytest.approx(states[2][0].mean(0).numpy(), abs=tolerance)


@pytest.fixture(scope="module")
def exact(real):
    """Real texts, their encodings by plain transformers, and their drift scores from those."""
    texts = [row["text"] for domain in real.domains.values() for row in domain[:10]]
    texts += [" ".join(texts), "", "!" * 300, "这部电影很好看 🙂", "0x7f 3.14159 <b>{}</b>\n\n\n"]
    reference = Annotator(DEFAULT_ENCODER, Runtime(device="cpu", precision="reference"))
    scores = [result.drift for result in lingdrift.Scorer(real.scorer.profile, reference).pipe(texts)]
    return texts, encode(reference.encoder, [(text, None) for text in texts]), scores


@pytest.mark.parametrize(
    ("precision", "cosine", "slack"), [("auto", 0.9999, 0.002), *[("int8", 0.999, 0.01)] * int8.works()]
)
def test_tuned_roberta_agrees_with_the_fp32_reference_whatever_the_batch(real, exact, precision, cosine, slack):
    texts, encodings, scores = exact
    tuned = Annotator(DEFAULT_ENCODER, Runtime(device="cpu", precision=precision))
    assert mean_cosine(encode(tuned.encoder, [(text, None) for text in texts]), encodings) >= cosine
    together = [result.drift for result in lingdrift.Scorer(real.scorer.profile, tuned).pipe(texts)]
    fresh = lingdrift.Scorer(real.scorer.profile, tuned)  # so that nothing is remembered
    alone = [fresh.score(text).drift for text in texts]
    for ours in (together, alone):
        assert ours == [pytest.approx(drift, abs=slack) for drift in scores]
        gaps = [a["semantic"] - b["semantic"] for a, b in zip(ours, scores, strict=True) if b["semantic"] is not None]
        assert abs(np.mean(gaps)) < 0.001


def test_running_out_of_memory_splits_the_batch(tiny_encoder, monkeypatch):
    encoder = Encoder(tiny_encoder, Runtime(device="cpu"))
    expected, forward, room = encode(encoder), encoder.network.forward, 2

    def cramped(batch, rows):
        if len(batch) > room:
            raise torch.OutOfMemoryError
        return forward(batch, rows)

    monkeypatch.setattr(encoder.network, "forward", cramped)
    assert mean_cosine(encode(encoder), expected) > 0.9999
    assert encoder.batches.tokens < 100
    room = 0
    with pytest.raises(ModelError, match="no memory"):
        encode(encoder)


def test_a_profile_is_built_and_scored_with_another_encoder(tmp_path, files):
    runtime = Runtime(encoder="sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    lingdrift.build(corpus.reviews(60, 1), out=tmp_path / "p", runtime=runtime)
    scorer = lingdrift.load(tmp_path / "p")
    assert "packed" in scorer.annotator.encoder.network.description
    assert 0 < scorer.score("The film was great.", text_pair="A poor plot.").drift["semantic"] < 1


def test_a_wrong_device_or_encoder_says_what_to_do(tmp_path):
    with pytest.raises(InputError, match="--device cpu"):
        choose_device("cuda:99")
    with pytest.raises(ModelError, match="does not load"):
        Encoder(str(tmp_path), Runtime())
    with pytest.raises(ModelError, match="--encoder"):
        find_hub_model(str(tmp_path / "gone"))


def test_without_int8_fast_mode_falls_back_and_asking_for_it_says_why_not(tiny_encoder, monkeypatch):
    monkeypatch.setattr(int8, "works", lambda: False)
    assert "float" in Encoder(tiny_encoder, Runtime(device="cpu"), fast=True).network.description
    with pytest.raises(InputError, match="AVX2"):
        Encoder(tiny_encoder, Runtime(device="cpu", precision="int8"))


if int8.works():

    def test_an_encoder_that_int8_would_distort_gets_it_only_when_asked(tiny_encoder, monkeypatch, caplog):
        def description(precision):
            return Encoder(tiny_encoder, Runtime(device="cpu", precision=precision), fast=True).network.description

        assert "int8" in description("auto") and not caplog.messages
        monkeypatch.setattr("lingdrift.annotate.encoder.LEAST_INT8_COSINE", 0.9999999)
        assert "float" in description("auto") and "int8" in description("int8")
        assert ["floating point" in message for message in caplog.messages] == [True, False]


def test_threads_respect_a_containers_quota(tmp_path):
    unlimited = usable_cpus(tmp_path)
    (tmp_path / "cpu.max").write_text("150000 100000\n")
    assert usable_cpus(tmp_path) == 1
    (tmp_path / "cpu.max").write_text("max 100000\n")
    assert usable_cpus(tmp_path) == unlimited


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("0::/a.slice/b.service", {"a.slice/b.service/cpu.max": "300000 100000"}),
        ("0::/a.slice/b.service", {"a.slice/cpu.max": "300000 100000", "a.slice/b.service/cpu.max": "max 100000"}),
        ("2:cpu,cpuacct:/b", {"cpu/b/cpu.cfs_quota_us": "300000", "cpu/b/cpu.cfs_period_us": "100000"}),
        ("2:cpu,cpuacct:/docker/b", {"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}),
    ],
)
def test_threads_respect_the_quota_of_a_nested_control_group(tmp_path, monkeypatch, line, files):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(16), raising=False)
    for name, content in (files | {"self": f"3:cpuset:/other\n{line}", "other/cpu.max": "100000 100000"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    assert usable_cpus(tmp_path, tmp_path / "self") == 3


@pytest.mark.skipif(sys.platform != "linux", reason="it is about GNU OpenMP")
@pytest.mark.slow
def test_loading_leaves_no_openmp_team_to_slow_the_thread_that_scores(tiny_encoder):
    code = f"""if True:
        import os, time, torch, lingdrift
        from lingdrift.annotate.annotator import Annotator

        def threads():
            time.sleep(0.5)
            return len(os.listdir("/proc/self/task"))

        Annotator({tiny_encoder!r}, lingdrift.Runtime(device="cpu", threads=2))
        loaded = threads()
        torch.ones(1_000_000).sum()
        assert threads() == loaded + 1
    """
    subprocess.run([sys.executable, "-c", code], check=True, timeout=300)
