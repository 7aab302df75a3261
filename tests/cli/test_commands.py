import json

import pytest

import lingdrift
from tests.support import corpus
from tests.support.processes import eventually, free_port


@pytest.mark.slow
def test_build_inspect_and_score(cli, tmp_path, files, tiny_encoder, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LINGDRIFT_ENCODER", tiny_encoder)
    built = cli("build", "--train", files.train, "--validation", files.validation, "--out", "reference_profiles/films")
    assert built.code == 0 and "How far to trust it" in built.out and "700/700" in built.err
    assert json.loads(cli("inspect", "films", "--json").out)["validation_accuracy"] == pytest.approx(0.85, abs=0.04)

    (tmp_path / "a.csv").write_text('Kommentar;y_pred\nA great film.;Positive\n;negative\n"Two\nlines";negative\n')
    scored = cli("score", "films", "a.csv", "--text-column", "Kommentar", "--summary", "s.json", "--explain")
    results = [json.loads(line) for line in scored.out.splitlines()]
    assert [(r["id"], "empty" in r["flags"], "explanation" in r) for r in results] == [
        ("1", False, True),
        ("2", True, True),
        ("3", False, True),
    ]
    assert json.loads((tmp_path / "s.json").read_text())["examples"] == 3


@pytest.mark.slow
def test_shards_merge_calibrate_and_backtest(cli, tmp_path, files, tiny_encoder):
    for index in (1, 2):
        assert (
            cli(
                "build",
                "--train",
                files.train,
                "--shard",
                f"{index}/2",
                "--out",
                tmp_path / str(index),
                "--encoder",
                tiny_encoder,
            ).code
            == 0
        )
    assert "lingdrift merge" in cli("inspect", tmp_path / "1").err
    assert cli("merge", tmp_path / "1", tmp_path / "2", "--out", tmp_path / "bare").code == 0
    assert "lingdrift calibrate" in cli("backtest", tmp_path / "bare", files.drifted).err
    refit = cli(
        "calibrate",
        tmp_path / "bare",
        "--validation",
        files.validation,
        "--domain",
        files.drifted,
        "--out",
        tmp_path / "p",
    )
    assert "fitted to 1 labelled set" in refit.out
    backtest = ["backtest", tmp_path / "p", files.drifted, "--cache", tmp_path / "cache"]
    assert "sampling noise (the ceiling)" in cli(*backtest).out
    assert json.loads(cli(*backtest, "--json").out)["domains"][0]["examples"] == 400


def test_replay_labels_and_forget(cli, http, tmp_path):
    def window(segment):
        return http.get(f"/profiles/films/status?segment={segment}").json()["windows"]["1h"]

    rows, queued = corpus.reviews(80, 50), corpus.unlabelled(corpus.reviews(40, 51), subject="ann")
    traffic = corpus.write_jsonl(tmp_path / "t.jsonl", corpus.unlabelled(rows))
    lines = [f"{row['id']},{row['label']},{'no' * (n < 10)}\n" for n, row in enumerate(rows)]
    (labels := tmp_path / "l.csv").write_text("ID,y_true,random\n" + "".join(lines))
    assert cli("replay", traffic, "--url", http.url, "--segment", "web").code == 0
    later = corpus.write_jsonl(tmp_path / "q.jsonl", queued)
    assert cli("replay", later, "--url", http.url, "--ingest", "--segment", "app").code == 0
    eventually(lambda: window("app")["examples"] == 40)
    assert "matched: 80" in cli("labels", labels, "--url", http.url, "--random").err
    assert (window("web")["examples"], window("web")["random_labels"]) == (80, 70)
    assert window("web")["observed_accuracy"] == pytest.approx(corpus.accuracy_of(rows))
    assert "Erased 41 examples" in cli("forget", "--subject", "ann", "--id", rows[0]["id"], "--url", http.url).err
    assert (window("web")["examples"], window("app")["examples"]) == (79, 0)


def test_doctor_passes_a_sound_setup_and_names_a_fault(cli, profile_path, tmp_path, redis_server):
    sound = cli("doctor", "--profiles", profile_path.parent, "--store", redis_server.url)
    assert sound.code == 0 and "the profile films scores" in sound.out and "reads and writes" in sound.out
    faulty = cli("doctor", "--profiles", tmp_path, "--tagger", tmp_path, "--store", f"redis://127.0.0.1:{free_port()}")
    assert faulty.code == 1 and [line.split()[1] for line in faulty.out.splitlines() if "FAIL" in line] == [
        "models",
        "store",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("inspect nowhere", "lingdrift build"),
        ("score {profile} nowhere.csv", "does not exist"),
        ("score {profile} empty.csv", "holds no examples"),
        ("score {profile} numbered.csv", "--map-class"),
        ("score {profile} {train} --label-column truth", "no column 'truth'"),
        ("score {profile} numbered.csv --summary numbered.csv", "also an input"),
        ("score {profile} {train} --precision fp8", "--precision"),
        ("score {profile} {train} --map-class a", "OTHER=NAME"),
        ("build --train numbered.csv --out p", "at least 20"),
        ("build --train {train} --validation {train} --out p", "labels but no predictions"),
        ("build --train {train} --out p --shard 0/2", "from 1"),
        ("build --train {train} --out empty.csv/p", "Cannot write"),
        ("serve --host 0.0.0.0", "--write-key"),
        ("serve --windows last_1000,soon", "--windows"),
        ("serve --threshold 80", "--threshold"),
        ("serve --port 0", "holds no profile"),
        ("serve --port 0 --no-load-model --profiles {profile} --store postgres://x", "redis://"),
        ("replay {train} --url localhost", "not a URL"),
        ("forget", "--subject"),
    ],
)
def test_a_mistake_exits_2_with_one_message(cli, tmp_path, monkeypatch, profile_path, files, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.csv").write_text("text\n")
    (tmp_path / "numbered.csv").write_text("text,prediction\na,LABEL_0\nb,LABEL_1\n")
    done = cli(*arguments.format(profile=profile_path, train=files.train).split())
    assert (done.code, done.out) == (2, "")
    assert message in done.err.splitlines()[-1] and "Traceback" not in done.err


def predictions_in(scored):
    assert scored.code == 0, scored.err
    return [json.loads(line)["prediction"] for line in scored.out.splitlines()]


def test_a_command_decides_by_its_own_flags_as_analyze_does(cli, tmp_path, scorer, profile_path):
    rows = [{"text": f"A film, part {p}.", "probabilities": {"LABEL_0": 1 - p, "LABEL_1": p}} for p in (0.1, 0.3, 0.9)]
    file = corpus.write_jsonl(tmp_path / "a.jsonl", rows)
    names = {"LABEL_0": "negative", "LABEL_1": "positive"}
    score = ["score", profile_path, file, "--map-class", "LABEL_0=negative,LABEL_1=positive"]
    assert predictions_in(cli(*score)) == ["negative", "negative", "positive"]
    lowered = predictions_in(cli(*score, "--positive-class", "positive", "--decision-threshold", 0.2))
    assert lowered == ["negative", "positive", "positive"]
    assert list(lingdrift.analyze(scorer, rows, classes=names, decision_threshold=0.2).examples.prediction) == lowered
    assert scorer.profile.task.threshold is None and not scorer.profile.task.class_map


@pytest.mark.parametrize("set_model", ["multi-label"], indirect=True)
def test_a_command_takes_a_labels_own_threshold(cli, tmp_path, set_model):
    first, second, *_ = set_model.profile.task.classes
    file = corpus.write_jsonl(tmp_path / "a.jsonl", [{"text": "Help me.", "probabilities": {first: 0.3, second: 0.3}}])
    assert predictions_in(cli("score", set_model.path, file, "--label-threshold", f"{first}=0.2")) == [[first]]
