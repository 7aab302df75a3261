"""What only a real GPU can show. Nothing here downloads a model.

Without a GPU, what can run on the CPU still does.
"""

import subprocess
import sys

import numpy as np
import pytest
import torch

from benchmarks.random_model import write_random_encoder
from lingdrift import Runtime
from lingdrift.annotate import gpus
from lingdrift.annotate.annotation import Request, TokenFocus
from lingdrift.annotate.batches import PATIENCE
from lingdrift.annotate.encoder import Encoder
from lingdrift.annotate.hardware import choose_device
from lingdrift.annotate.presets import EXACT, SMALL
from lingdrift.annotate.tokenizer import Tokenizer

TEXTS = [("", None), ("Fine.", None), ("A <pad> b </s>", "and a second text"), ("word " * 700, None)]
ON_GPU = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")]


def on_gpu(test):
    return ON_GPU[0](ON_GPU[1](test))


def encode(encoder, texts=TEXTS, means=None):
    focus = TokenFocus(np.arange(encoder.tokenizer.size) % 2 - 1, means)
    requests = [Request(*text, focus, sentence_encoder=encoder.identity if means is None else None) for text in texts]
    return encoder.encode(encoder.tokenizer(texts), requests)


@pytest.mark.parametrize(
    ("preset", "device", "precision", "cosine"),
    [
        (SMALL, "cpu", "fp32", 0.99999),
        *(
            pytest.param(preset, "cuda", precision, cosine, marks=ON_GPU)
            for preset in (EXACT, SMALL)
            for precision, cosine in (("auto", 0.9999), ("bf16", 0.999), ("fp32", 0.99999), ("reference", 0.99999))
        ),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_the_device_agrees_with_the_reference_and_reduces_where_it_computes(
    tmp_path, preset, device, precision, cosine
):
    folder = write_random_encoder(tmp_path, preset, layers=3)
    encoder = Encoder(folder, Runtime(device=device, precision=precision))
    expected = encode(Encoder(folder, Runtime(device="cpu", precision="reference")))
    means = np.random.default_rng(0).normal(0, 0.03, (1, preset.shape.width)).astype(np.float16)
    found = zip(encode(encoder), encode(encoder, means=means), encoder.sentence_vectors(TEXTS), expected, strict=True)
    for whole, reduced, alone, theirs in found:
        assert ((whole.vectors * theirs.vectors).sum(1) >= cosine).all()
        assert min(whole.sentence @ theirs.sentence, alone @ theirs.sentence) >= cosine
        assert reduced.vectors is None
        assert reduced.cosines == pytest.approx(theirs.vectors @ means[0], abs=0.003)


@on_gpu
def test_auto_takes_a_working_card_and_a_recent_one_gets_flash_attention(tmp_path):
    device = choose_device("auto")
    assert device.type == "cuda", gpus.choose().reason
    description = Encoder(write_random_encoder(tmp_path, SMALL, layers=2), Runtime()).network.description
    assert "flash" in description or torch.cuda.get_device_capability(device) < (8, 0)


@on_gpu
def test_real_shortage_of_memory_shrinks_the_batches_and_they_grow_back(tmp_path):
    encoder = Encoder(write_random_encoder(tmp_path, EXACT, layers=2), Runtime(device="cuda"))
    device, texts = encoder.network.device, TEXTS[3:] * 64
    expected = encode(encoder, texts)
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved(device) + 100e6
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info(device)[1], device)
    try:
        cramped = encode(encoder, texts)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, device)
    assert encoder.batches.tokens < encoder.batches.most_tokens
    assert cramped[-1].sentence @ expected[-1].sentence > 0.9999
    for _ in range(20 * PATIENCE):
        encode(encoder, TEXTS[:2])
    assert encoder.batches.tokens == encoder.batches.most_tokens


@on_gpu
def test_as_many_workers_as_cards_take_one_each(tmp_path, monkeypatch):
    monkeypatch.setenv("LINGDRIFT_GPU_LOCKS", str(tmp_path))
    code = "import sys; from lingdrift.annotate import gpus; print(gpus.choose().device, flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = [subprocess.Popen([sys.executable, "-c", code], **pipes) for _ in range(torch.cuda.device_count())]
    taken = {worker.stdout.readline().strip() for worker in workers}
    for worker in workers:
        worker.communicate(timeout=120)
    assert taken == {f"cuda:{index}" for index in range(len(workers))}


def test_a_batch_is_tokenised_alike_in_parallel(tmp_path):
    write_random_encoder(tmp_path, SMALL, layers=1)
    texts = [*TEXTS, ("An empty pair.", ""), ("x" * 9000, "y")]
    plain, parallel = (Tokenizer(tmp_path, {}, parallel=each)(texts) for each in (False, True))
    np.testing.assert_equal(list(map(vars, parallel)), list(map(vars, plain)))
