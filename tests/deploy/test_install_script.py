"""scripts/install on a machine whose package index, like PyPI, has no CPU-only torch."""

import os
import re
import subprocess
import sys
import zipfile

import pytest

from tests.support.processes import ROOT

TORCH = re.search(r"^torch==(.*)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)[1]


def index_with_torch(folder, version):
    """An index whose one package is an empty torch."""
    (folder / "torch").mkdir(parents=True)
    name = f"torch-{version}-py3-none-any.whl"
    with zipfile.ZipFile(folder / "torch" / name, "w") as wheel:
        info = f"torch-{version}.dist-info"
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
    (folder / "torch" / "index.html").write_text(f'<a href="{name}">{name}</a>')
    return folder.as_uri()


@pytest.fixture
def install(tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "TORCH", "PYTHON"))}
    env |= {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": index_with_torch(tmp_path / "usual", TORCH)}
    env |= {"PYTHON": sys.executable, "TORCH_INDEX": (tmp_path / "nothing").as_uri()}

    def run(**more):
        command = ["sh", ROOT / "scripts/install", tmp_path / "venv", "torch"]
        done = subprocess.run(command, env=env | more, capture_output=True, text=True, timeout=300)
        done.torch = [path.name.removesuffix(".dist-info") for path in tmp_path.glob("venv/lib/*/*/torch-*")]
        return done

    return run


@pytest.mark.release
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a CUDA build to avoid")
def test_it_mends_a_half_made_environment_and_takes_cpu_torch_or_says_why_not(install, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    refused = install()
    assert (refused.returncode, refused.torch) == (2, []) and "TORCH=cuda" in refused.stderr
    assert install(TORCH_INDEX=index_with_torch(tmp_path / "cpu", f"{TORCH}+cpu")).torch == [f"torch-{TORCH}+cpu"]
    assert install(TORCH="cuda").torch == [f"torch-{TORCH}"]


def test_it_names_the_python_that_it_needs(install, tmp_path):
    (old := tmp_path / "python3.9").write_text('#!/bin/sh\n[ "$1" = --version ] && echo Python 3.9.2\n')
    old.chmod(0o755)
    refused = install(PYTHON=str(old))
    assert refused.returncode == 2 and re.search(r"needs Python 3\.11 or later.*is Python 3\.9\.2", refused.stderr)
    assert not (tmp_path / "venv").exists()
