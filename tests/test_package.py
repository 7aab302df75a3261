import re
import subprocess
import sys

import pytest

import lingdrift
from tests.support.processes import ROOT

HEAVY = {"torch", "spacy", "transformers", "sklearn"}


def modules_after(code):
    script = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120, check=True)
    return set(done.stderr.split())


def test_the_public_names_are_these_and_all_resolve():
    assert " ".join(lingdrift.__all__) == (
        "Analysis BuildOptions Client Example InputError Label LingdriftError ModelError Profile ProfileError "
        "ReadOptions Result Runtime Scorer Source Span Window analyze backtest build build_shard calibrate compare "
        "inspect load merge"
    )
    assert all(callable(getattr(lingdrift, name)) for name in lingdrift.__all__)


def test_the_packages_the_chart_and_the_image_have_one_version(cli):
    chart = "deploy/helm/lingdrift"
    for file in ("pyproject.toml", "client/pyproject.toml", f"{chart}/Chart.yaml", f"{chart}/values.yaml"):
        stated = re.findall(r'^(?:version|appVersion|  tag) ?[:=] "?([^"\s]+)', (ROOT / file).read_text(), re.MULTILINE)
        assert set(stated) == {lingdrift.__version__}, file
    assert cli("--version").out == f"lingdrift {lingdrift.__version__}\n"


@pytest.mark.parametrize(
    "code",
    [
        "from lingdrift import Client",
        "from lingdrift.cli.main import main; sys.argv[1:] = ['--help']; main()",
        "from lingdrift_workers.main import main; sys.argv[1:] = ['score', '--help']; main()",
    ],
)
def test_the_client_and_help_load_no_model_library_nor_numpy(code):
    assert not modules_after(code) & (HEAVY | {"numpy"})


def test_identifying_a_language_leaves_the_module_fasttext_to_the_user():
    assert "fasttext" not in modules_after("from lingdrift.annotate.language import identify; identify('Guten Tag')")


@pytest.mark.slow
def test_a_replica_without_a_model_loads_no_model_library(profile_path, tmp_path):
    code = (
        "from tests.support.processes import serving; from pathlib import Path\n"
        f"    with serving(Path({str(profile_path)!r}), {str(tmp_path / 's.db')!r}, None) as http:\n"
        "        assert http.post('/ingest', json={'examples': [{'text': 'a'}]}).status_code == 202\n"
        "        assert http.get('/metrics').is_success and http.get('/profiles/films/explanation').is_success"
    )
    assert not modules_after(code) & HEAVY
