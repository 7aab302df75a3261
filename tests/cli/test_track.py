from datetime import date, timedelta

from tests.support import corpus

DAYS = [date.today() - timedelta(ago) for ago in (100, 99)]


def test_partitions_go_in_once_and_late_labels_find_them(cli, profile_path, tmp_path):
    rows = [corpus.reviews(100, 5), corpus.reviews(100, 6, accuracy=0.2)]
    for day, own in zip(DAYS, rows, strict=True):
        (folder := tmp_path / "logs" / f"date={day}").mkdir(parents=True)
        sent = [row | {"id": f"{day}-{at}", "segment": "web"} for at, row in enumerate(corpus.unlabelled(own))]
        corpus.write_jsonl(folder / "part.jsonl", sent)
    table = tmp_path / "days.csv"

    def track(*more):
        return cli("track", profile_path, *more, "--store", tmp_path / "s.db", "--alarm-window", "last_100")

    first = track(f"file://{tmp_path}/logs", "--table", table)
    assert first.code == 1 and f"{DAYS[1]}: expected_accuracy fired in all" in first.out and "added: 200" in first.err
    assert "Not used" not in first.err
    labels = [{"id": f"{DAYS[0]}-{at}", "label": row["label"]} for at, row in enumerate(rows[0])]
    again = track(
        tmp_path / "logs", "--labels", corpus.write_jsonl(tmp_path / "labels.jsonl", labels), "--table", table
    )
    assert again.code == 1 and "added: 0, already there: 200, labels joined: 100" in again.err
    assert [(row["day"], row["segment"], row["examples"], row["labelled"]) for row in corpus.read_csv(table)] == [
        (str(day), segment, "100", labelled)
        for day, labelled in zip(DAYS, ("100", "0"), strict=True)
        for segment in ("all", "web")
    ]


def test_rows_need_a_time_and_files_must_exist(cli, profile_path, tmp_path):
    file = corpus.write_jsonl(tmp_path / "a.jsonl", corpus.reviews(3, 1))
    for given, said in ((file, "--date"), (f"file://{tmp_path}/none", "does not exist")):
        done = cli("track", profile_path, given, "--store", tmp_path / "s.db")
        assert done.code == 2 and said in done.err
    assert not (tmp_path / "s.db").exists()


def test_late_labels_alone_take_other_names_for_classes(cli, profile_path, tmp_path):
    rows = [{"id": n, "text": f"A film, part {n}.", "prediction": "positive"} for n in range(2)]
    track = ["track", profile_path, "--store", tmp_path / "s.db"]
    cli(*track, corpus.write_jsonl(tmp_path / "a.jsonl", rows), "--date", DAYS[0])
    labels = corpus.write_jsonl(tmp_path / "labels.jsonl", [{"id": 0, "label": "good"}])
    cli(*track, "--labels", labels, "--map-class", "good=positive", "--table", tmp_path / "days.csv")
    assert [row["observed_accuracy"] for row in corpus.read_csv(tmp_path / "days.csv")] == ["1.0"]
