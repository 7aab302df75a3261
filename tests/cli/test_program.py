import re

import pytest

from lingdrift.cli.program import Program
from lingdrift.service.settings import ServiceSettings


@pytest.mark.parametrize("command", [(), ("serve",), ("score",), ("build",)])
def test_help_shows_no_value_after_a_switch(cli, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "200")
    shown = cli(*command, "--help").out
    assert re.search(r"--help +Show this message", shown) and not re.search("<bool|BOOLEAN", shown)


@pytest.mark.parametrize(("variable", "port"), [("tcp://127.0.0.1:80", "8000"), ("9000", "9000")])
def test_the_variable_that_kubernetes_sets_for_a_service_named_lingdrift_is_no_port(cli, monkeypatch, variable, port):
    def show(service: ServiceSettings):
        print(service.port)

    (program := Program("")).add(show)
    monkeypatch.setenv("LINGDRIFT_PORT", variable)
    assert cli("show", entry=program.run).out.strip() == port


def test_a_bad_reading_flag_is_named(cli, tmp_path):
    done = cli("labels", tmp_path, "--numbers", "odds")
    assert done.code == 2 and "--numbers: Input should be 'probabilities'" in done.err
