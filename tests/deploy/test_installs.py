"""Each way of installing, from a clean copy of the tree, and the commands that the docs give."""

import csv
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from lingdrift.annotate.fetch import cache_folder, find_tagger
from lingdrift.cli import demo_data
from tests.support import corpus
from tests.support.files import serving_files
from tests.support.processes import ROOT, free_port, gauge, missing, web

pytestmark = pytest.mark.release

DEBIANS_PYTHON = "/usr/bin/python3"


@pytest.fixture(scope="module", autouse=True)
def only_what_is_installed():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONPATH", raising=False)
        yield


def run(command, cwd, env=None):
    shell = ["bash", "-eo", "pipefail", "-c", command] if isinstance(command, str) else command
    done = subprocess.run(shell, cwd=cwd, env=os.environ | (env or {}), capture_output=True, text=True, timeout=1800)
    assert done.returncode == 0, f"{command}\n{done.stdout[-2000:]}{done.stderr[-2000:]}"
    return done.stdout


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def packages_of(venv):
    return next(venv.glob("lib/python*/site-packages"))


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What a commit of the working tree would hold."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git ls-files --cached --others --exclude-standard", ROOT).splitlines():
        if os.path.lexists(ROOT / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    run("git init -q && git add -A && git -c user.name=test -c user.email=test@example.org commit -qm Copy", folder)
    return folder


@pytest.fixture(scope="module")
def image(repository, tmp_path_factory):
    """The Dockerfile's build stage, replayed under a scratch folder, less its system packages.

    It starts from the worst of checkouts: CRLF in the scripts, and plain files for links.
    """
    root = tmp_path_factory.mktemp("image")
    run(["git", "clone", "-q", "-c", "core.symlinks=false", repository, checkout := root / "checkout"], root)
    for file in (*checkout.glob("scripts/*"), checkout / "constraints.txt"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    (source := root / "src").mkdir()
    env = {"PYTHON": sys.executable, "PIP_COMPILE": "0"}  # compiling what is never imported is most of the time
    stage = (ROOT / "Dockerfile").read_text().split("\nFROM ")[1].replace("/opt/", f"{root}/opt/")
    for verb, _, rest in (line.partition(" ") for line in stage.splitlines()):
        if verb in ("ARG", "ENV"):
            env |= dict(pair.split("=") for pair in rest.split())
        elif verb == "COPY":
            *names, target = rest.split()
            run(["cp", "-a", *(checkout / name for name in names), target], source)
        elif verb == "RUN" and "apt-get" not in rest:
            run(rest, source, env)
    shutil.rmtree(source)
    yield root / "opt" / "venv", env
    shutil.rmtree(root)


def borrowing(venv, image, python=sys.executable):
    """A new environment that has the image's dependencies, which take minutes to install, but not its lingdrift."""
    subprocess.run([python, "-m", "venv", venv], check=True)
    for path in packages_of(image[0]).iterdir():
        if not re.match("lingdrift|pip|setuptools|pkg_resources|_distutils|distutils|__pycache__", path.name):
            (packages_of(venv) / path.name).symlink_to(path)
    return venv


@pytest.fixture
def background(spawn):
    """Starts a shell command in a process group of its own, so that what it starts ends with it."""
    started = []

    def start(command, cwd, env):
        started.append(spawn("bash", "-c", command, cwd=cwd, env=env, start_new_session=True))
        return started[-1]

    yield start
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.popen.pid, signal.SIGKILL)


def test_the_dockerfiles_install_works_offline_and_not_as_root(image, tmp_path):
    venv, env = image
    report = run([venv / "bin" / "lingdrift", "doctor"], tmp_path, env | {"HF_HUB_OFFLINE": "1"})
    assert "roberta-base runs" in report and env["LINGDRIFT_HOME"] in report
    assert list(packages_of(venv).glob("lingdrift/annotate/_kernels*"))
    assert list(packages_of(venv).glob("torch-*+cpu*")) and not list(packages_of(venv).glob("nvidia*"))
    run([venv / "bin" / "lingdrift", "deploy", "copy"], tmp_path)
    assert run(["diff", "-r", "copy", ROOT / "deploy"], tmp_path) == ""
    assert re.search(r"^USER [1-9]", (ROOT / "Dockerfile").read_text(), re.MULTILINE)


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_package_runs_the_demo_from_an_empty_folder(
    image, repository, tmp_path, background, tiny_encoder, way
):
    """The wheel goes under Debian's own Python, on a machine with no conda client and no tagger yet."""
    python = DEBIANS_PYTHON if way == "wheel" else sys.executable
    same_version = f"import ensurepip, sys; assert sys.version_info[:2] == {sys.version_info[:2]}"
    if not shutil.which(python) or subprocess.run([python, "-c", same_version], capture_output=True).returncode:
        missing(f"{python} in this Python's version, with its venv module")
    venv, port = borrowing(tmp_path / "venv", image, python), free_port()
    package = f"git+file://{repository}"
    if way == "wheel":
        run([sys.executable, "-m", "build", "--outdir", tmp_path, repository], tmp_path)
        (package,) = tmp_path.glob("*.whl")
    run([venv / "bin" / "pip", "install", "--quiet", "--no-deps", package], tmp_path)
    assert list(packages_of(venv).glob("lingdrift/annotate/_kernels*"))
    assert (packages_of(venv) / "lingdrift/annotate/int8_sample.txt").exists()
    (empty := tmp_path / "empty").mkdir()
    shutil.make_archive(tmp_path / "tagger", "zip", find_tagger().parent, find_tagger().name)
    demo_data.load_domains()
    command = f"exec {venv}/bin/lingdrift demo --port {port} --rate 500 --archive {cache_folder()}/vader*.tar.gz"
    with serving_files(tmp_path) as url:
        bare = {"PATH": "/usr/bin:/bin", "LINGDRIFT_HOME": str(tmp_path / "home")}
        demo = background(
            command, empty, bare | {"LINGDRIFT_TAGGER_URL": f"{url}/tagger.zip", "LINGDRIFT_ENCODER": tiny_encoder}
        )
        demo.until(lambda: "usual        250" in demo.log.read_text(), 400)
    assert "Downloading spaCy" in demo.log.read_text()
    assert all(web.get(f"http://127.0.0.1:{port}/{path}").is_success for path in ("", "static/uPlot.iife.min.js"))
    demo.popen.send_signal(signal.SIGINT)
    assert demo.popen.wait(60) == 0 and not list(empty.iterdir())
    run([venv / "bin" / "lingdrift", "deploy", "copy"], empty)
    assert run(["diff", "-r", "copy", ROOT / "deploy"], empty) == ""


@pytest.fixture(scope="module")
def clone(repository, image, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    run(["git", "clone", "-q", "-c", "core.autocrlf=true", repository, folder], folder)  # as on Windows
    borrowing(folder / ".venv", image)
    return folder


def test_the_readmes_demo_pages_for_the_fault_and_not_for_the_harmless_shift(clone, background, quick_precision):
    commands = [shlex.split(line, comments=True) for block in blocks("README.md", "sh") for line in block.splitlines()]
    assert ["make", "demo"] in commands and ["make", "test"] in commands
    assert "pytest" in run(["make", "--dry-run", "test"], clone)  # running it would run this test again
    port = free_port()
    env = {
        "PORT": str(port),
        "LINGDRIFT_RATE": "1000",
        "LINGDRIFT_PRECISION": quick_precision,
        "LINGDRIFT_DEVICE": "cpu",
    }
    demo = background("make demo", clone, env)
    demo.until(lambda: "The replay is over" in demo.log.read_text(), 700)
    metrics = web.get(f"http://127.0.0.1:{port}/metrics").text
    assert gauge(metrics, "alarm_pages", kind="expected_accuracy", segment="all") == 1
    harmless, fault = demo.log.read_text().split("Android 5.2 ships")
    assert "but accuracy holds: nobody is paged" in harmless and "PAGE" not in harmless
    assert "Accuracy has fallen: PAGE" in fault and "Who is hurt: app = android 5.2" in fault
    lines = re.findall(r"(\d+\.\d)% \(.*\) +(\d+\.\d)%", demo.log.read_text())
    assert len(lines) == 12 and all(abs(float(expected) - float(true)) < 5 for expected, true in lines)


def test_the_quick_start(clone, background, tiny_encoder):
    for name, block, seed in zip(
        ("train.csv", "validation.csv"), blocks("docs/tutorials/quickstart.md", "csv"), (1, 2), strict=True
    ):
        with Path(clone, name).open("w", newline="") as file:
            file.write(block)
            writer = csv.DictWriter(file, block.split("\n")[0].split(","), extrasaction="ignore")
            for row in corpus.reviews(450, seed):
                confidence, prediction = max((p, name) for name, p in row["probabilities"].items())
                writer.writerow(row | {"prediction": prediction, "confidence": confidence})
    port = str(free_port())
    env, url, output = {"LINGDRIFT_ENCODER": tiny_encoder, "LINGDRIFT_PORT": port}, f"http://127.0.0.1:{port}", ""
    for block in blocks("docs/tutorials/quickstart.md", "sh"):
        script = ". .venv/bin/activate\n" + block.replace("8000", port)
        if "lingdrift serve" in block:
            background(script, clone, env).ready(f"{url}/readyz")
        else:
            output += run(script, clone, env)
    assert re.search(r'lingdrift_accuracy_ratio\{.*window="last_1000"\} 0\.8', output)
    assert (clone / "report.html").exists() and "sampling noise" in output
    (snippet,) = blocks("docs/tutorials/quickstart.md", "python")
    check = "monitor.flush(60); print(monitor.stats.sent)"
    assert run([clone / ".venv/bin/python", "-c", snippet.replace("8000", port) + check], clone) == "2\n"
