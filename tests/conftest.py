import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # before numpy loads, as the command line does
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"  # or the workers' threads would spin against each other
# The tests start many interpreters, and one that has to compile torch and spaCy again takes ten seconds longer.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

import functools
import gc
import logging
import shutil
import sys
from types import SimpleNamespace

import pytest
from hypothesis import settings

import lingdrift
from lingdrift.annotate.annotator import Annotator
from lingdrift.annotate.fetch import find_hub_model
from lingdrift.annotate.options import DEFAULT_ENCODER
from lingdrift.cli import demo_data
from lingdrift.store.opening import open_store
from tests.support import corpus, processes, sets

gc.set_threshold(100_000)  # or the collector keeps walking the million objects of torch and spaCy
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

SLOW_FOLDERS = ("deploy", "workers")  # the full stack and Kafka
LONGEST_GROUPS = ("deploy.test_installs", "real")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share a process, and so do all that need the real profile, which takes minutes to build.

    The long groups start first and the quick ones fill in after them, so that the workers finish together.
    """
    groups, slow = {}, set()
    for item in items:
        real = "real" in item.fixturenames
        group = groups[item] = "real" if real else f"{item.path.parent.name}.{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))
        if real or "page" in item.fixturenames or item.path.parent.name in SLOW_FOLDERS:
            item.add_marker(pytest.mark.slow)
        if item.get_closest_marker("slow"):
            slow.add(group)
    items.sort(key=lambda item: (groups[item] not in LONGEST_GROUPS, groups[item] not in slow))


@pytest.fixture(scope="session")
def make_encoder(tmp_path_factory):
    """RoBERTa's tokenizer and shape in small, with random weights."""

    def make(seed):
        import torch
        import transformers

        folder = tmp_path_factory.mktemp("encoder")
        torch.manual_seed(seed)
        config = transformers.RobertaConfig(
            vocab_size=50265,
            hidden_size=128,
            num_hidden_layers=3,
            num_attention_heads=2,
            intermediate_size=256,
            max_position_embeddings=514,
            type_vocab_size=1,
            initializer_range=0.05,
        )
        transformers.RobertaModel(config).save_pretrained(folder)
        shutil.copyfile(find_hub_model(DEFAULT_ENCODER)[0] / "tokenizer.json", folder / "tokenizer.json")
        return str(folder)

    return make


@pytest.fixture(scope="session")
def tiny_encoder(make_encoder):
    return make_encoder(0)


@pytest.fixture(scope="session")
def annotator(tiny_encoder):
    return Annotator(tiny_encoder, lingdrift.Runtime(device="cpu"))


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    return SimpleNamespace(
        train=corpus.write_jsonl(folder / "train.jsonl", corpus.reviews(700, 1, predictions=False)),
        validation=corpus.write_jsonl(folder / "validation.jsonl", corpus.reviews(600, 2)),
        drifted=corpus.write_jsonl(
            folder / "drifted.jsonl", corpus.reviews(400, 3, accuracy=0.6, nouns=corpus.GADGETS)
        ),
    )


@pytest.fixture(scope="session")
def profile_path(tmp_path_factory, files, annotator):
    path = tmp_path_factory.mktemp("profiles") / "films"
    lingdrift.build(files.train, files.validation, out=path, annotator=annotator)
    return path


@pytest.fixture(scope="session")
def scorer(profile_path, annotator):
    return lingdrift.Scorer(lingdrift.Profile.load(profile_path), annotator)


@pytest.fixture(scope="session", params=list(sets.MAKERS))
def set_model(request, tmp_path_factory, annotator):
    """A profile of each task whose answer is a set. `rows(count, seed)` makes its traffic."""
    return built_set_model(request.param, tmp_path_factory.getbasetemp(), annotator)


@functools.cache  # pytest keeps a fixture for one parameter at a time
def built_set_model(task, folder, annotator):
    rows, path = sets.MAKERS[task], folder / f"{task}-profile" / task
    train, options = rows(500, 1, predictions=False), lingdrift.BuildOptions(task=task)
    profile = lingdrift.build(train, rows(500, 2), out=path, options=options, annotator=annotator)
    return SimpleNamespace(
        task=task, rows=rows, path=path, profile=profile, scorer=lingdrift.Scorer(profile, annotator)
    )


@pytest.fixture(scope="session")
def observe(scorer):
    return lambda rows: scorer.observe([lingdrift.Example(**row) for row in rows], marks=True)


@pytest.fixture(scope="session")
def quick_precision():
    """For long runs of the real encoder, which in fp32 would be half of the tests' time."""
    from lingdrift.annotate import hardware, int8

    return "int8" if int8.works() and not hardware.cpu_has_bf16() else "auto"


@pytest.fixture(scope="session")
def real(tmp_path_factory, quick_precision):
    """Real RoBERTa and spaCy, on the demo's real text."""
    domains = demo_data.load_domains()
    models = Annotator(DEFAULT_ENCODER, lingdrift.Runtime(device="cpu", precision=quick_precision))
    train, rest = domains["movies"][:1500], domains["movies"][1500:]
    model, path = demo_data.Sentiment(train), tmp_path_factory.mktemp("real") / "movies"
    profile = lingdrift.build(train, model.predict(rest[:500]), out=path, annotator=models)
    domains["movies"] = rest[500:]
    return SimpleNamespace(
        annotator=models, scorer=lingdrift.Scorer(profile, models), domains=domains, model=model, path=path
    )


@pytest.fixture
def spawn(tmp_path):
    started = []

    def start(*command, **options):
        started.append(processes.Process(command, tmp_path / f"process-{len(started)}.log", **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()


@pytest.fixture
def redis_server(tmp_path):
    server = processes.Redis(tmp_path)
    yield server
    server.kill()


@pytest.fixture
def redis_pair(tmp_path):
    pair = processes.RedisPair(tmp_path)
    yield pair
    pair.kill()


@pytest.fixture(params=["sqlite", "redis"])
def location(request, tmp_path):
    return str(tmp_path / "state.db") if request.param == "sqlite" else request.getfixturevalue("redis_server").url


@pytest.fixture
def store(location):
    opened = open_store(location)
    yield opened
    opened.close()


@pytest.fixture
def http(profile_path, tmp_path, annotator):
    with processes.serving(profile_path, tmp_path / "state.db", annotator) as client:
        yield client


@pytest.fixture(scope="session")
def loaded_once():
    """For each class of model, the last few that were loaded. Loading takes longer than most commands' work."""
    from lingdrift.annotate.encoder import Encoder
    from lingdrift.annotate.tagger import Tagger

    return {f"{kind.__module__}.{kind.__name__}": functools.lru_cache(3)(kind) for kind in (Encoder, Tagger)}


@pytest.fixture
def cli(monkeypatch, capsys, loaded_once):
    """Runs `lingdrift` in this process."""
    from lingdrift.cli.main import main

    def run(*arguments, entry=main):
        monkeypatch.setattr(sys, "argv", ["lingdrift", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped, monkeypatch.context() as patch:
            for name, load in loaded_once.items():
                patch.setattr(name, load)
            entry()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stopped.value.code, out=out, err=err)

    handlers = logging.root.handlers[:]
    yield run
    logging.root.handlers[:] = handlers
    logging.getLogger("lingdrift").setLevel(logging.NOTSET)
