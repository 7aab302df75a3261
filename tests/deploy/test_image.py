"""The Dockerfile, built and run by buildah, which needs no Docker engine.

The base is a stand-in, made from Debian 12 with its own Python 3.11, so that no image registry is needed either.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lingdrift.annotate.fetch import find_tagger
from tests.support import corpus
from tests.support.files import serving_files
from tests.support.processes import ROOT, free_port, missing, program, web

pytestmark = pytest.mark.release

BASE = re.findall(r"^FROM (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)[0]
BASE_PACKAGES = "ca-certificates,netbase,tzdata,python3,python3-venv,python-is-python3,libpython3.11-dev"
TRUST_STORE = "/etc/ssl/certs/ca-certificates.crt"  # a network with a mirror may have an authority of its own
HOSTS_VARIABLES = r"HF_HUB_(?!OFFLINE).*|SSL_CERT_FILE|PIP_CERT|REQUESTS_CA_BUNDLE"


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=3600)
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout.strip()


def make_base(buildah, root):
    run(program("debootstrap"), "--variant=minbase", f"--include={BASE_PACKAGES}", "bookworm", root)
    for cache in ("var/cache/apt", "var/lib/apt/lists", "usr/share/doc", "usr/share/man", "usr/share/locale"):
        shutil.rmtree(root / cache, ignore_errors=True)  # as the real base has none
    for archive in root.glob("usr/lib/python3.11/config-*/*.a"):
        archive.unlink()
    shutil.copyfile(TRUST_STORE, root / TRUST_STORE[1:])
    base = run(*buildah, "from", "scratch")
    run(*buildah, "copy", base, root, "/")
    variables = {name: value for name, value in os.environ.items() if re.fullmatch(HOSTS_VARIABLES, name)}
    variables["PATH"] = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    run(*buildah, "config", *(f"--env={name}={value}" for name, value in variables.items()), base)
    run(*buildah, "commit", "--rm", base, f"docker.io/library/{BASE}")


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The command that starts buildah, and a container of the image."""
    if os.geteuid():
        missing("root, for debootstrap")
    folder = tmp_path_factory.mktemp("image")
    buildah = [program("buildah"), "--storage-driver=vfs", f"--root={folder}/storage", f"--runroot={folder}/run"]
    make_base(buildah, folder / "base")
    shutil.make_archive(folder / "served/tagger", "zip", find_tagger().parent, find_tagger().name)
    (torch,) = re.findall(r"^torch==\S+", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    download = [sys.executable, "-m", "pip", "download", "--no-deps", "--dest", folder / "served/torch", f"{torch}+cpu"]
    at_hand = not subprocess.run(download, capture_output=True).returncode
    with serving_files(folder / "served") as url:
        arguments = [f"LINGDRIFT_TAGGER_URL={url}/tagger.zip", *[f"TORCH_INDEX={url}"] * at_hand]
        options = ["--isolation=chroot", "--pull-never", *(f"--build-arg={each}" for each in arguments)]
        run(*buildah, "build", *options, "--tag", "lingdrift", ROOT)
    yield buildah, run(*buildah, "from", "--pull-never", "lingdrift")
    shutil.rmtree(folder)


def test_the_cpu_image_is_under_2_gb(image):
    buildah, container = image
    size = int(run("du", "--summarize", "--bytes", run(*buildah, "mount", container)).split()[0])
    print(f"The image has {size / 1e9:.2f} GB.")
    assert size < 2e9


@pytest.mark.parametrize("user", ["10001", "54321:54321"], ids=["its own user", "any user"])
def test_it_builds_a_profile_and_serves_it_offline(image, spawn, user):
    buildah, container = image
    root = Path(run(*buildah, "mount", container))
    corpus.write_jsonl(root / "tmp/train.jsonl", corpus.reviews(150, 1, predictions=False))
    corpus.write_jsonl(root / "tmp/validation.jsonl", corpus.reviews(150, 2))
    own = f"/data/{user.partition(':')[0]}"
    inside = [*buildah, "run", "--isolation=chroot", f"--user={user}", container, "--"]
    files = ["--train=/tmp/train.jsonl", "--validation=/tmp/validation.jsonl"]
    run(*inside, "lingdrift", "build", *files, f"--out={own}/films")
    run(*inside, "python", "-c", "import pyarrow.parquet, torch._dynamo")
    assert list(root.glob("opt/venv/lib/*/site-packages/lingdrift/annotate/_kernels*"))
    assert "/usr/local/nvidia/lib64" in run(*inside, "printenv", "LD_LIBRARY_PATH")

    url = f"http://127.0.0.1:{(port := free_port())}"
    server = spawn(*inside, "lingdrift", "serve", f"--profiles={own}", f"--store={own}.db", f"--port={port}")
    try:
        server.ready(f"{url}/readyz")
        assert 0 < web.post(f"{url}/score", json=corpus.reviews(1, 3)[0], timeout=60).json()["p_correct"] < 1
    finally:
        server.popen.terminate()
        server.popen.wait(60)
