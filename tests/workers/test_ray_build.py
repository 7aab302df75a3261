import subprocess

import pytest

import lingdrift
from lingdrift_workers.ray_build import Cluster, _for_workers
from tests.support.processes import BIN
from tests.support.profiles import assert_same_profile


@pytest.mark.release
def test_a_resumed_build_on_ray_gives_the_single_process_profile(tmp_path, files, tiny_encoder, profile_path):
    # As an interrupted run leaves it: the second of three shards is done.
    lingdrift.build_shard(
        files.train, 2, 3, out=tmp_path / ".films.shards" / "2", runtime=lingdrift.Runtime(encoder=tiny_encoder)
    )
    flags = [
        "--train",
        files.train,
        "--validation",
        files.validation,
        "--out",
        tmp_path / "films",
        "--encoder",
        tiny_encoder,
    ]
    command = [BIN / "lingdrift-worker", "build", *flags, "--workers", "2", "--shards", "3"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr[-3000:]
    assert "Shards: 3/3" in done.stderr and "Shards: 1/3" not in done.stderr
    assert_same_profile(tmp_path / "films", profile_path)
    assert [path.name for path in tmp_path.iterdir()] == ["films"]


def test_workers_use_a_gpu_only_if_ray_gives_them_one():
    for gpus, asked, used in [(0, "auto", "cpu"), (0, "cuda", "cpu"), (0.5, "auto", "auto")]:
        assert _for_workers(lingdrift.Runtime(device=asked), Cluster(None, 2, 8, gpus)).device == used
