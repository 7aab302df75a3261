"""The Helm chart. With no cluster at hand, the commands that it renders are run natively."""

import base64
import json
import subprocess
import sys

import pytest
import yaml

from lingdrift import __version__
from tests.support.processes import ROOT, eventually, free_port, gauge, program, web

CHART = ROOT / "deploy/helm/lingdrift"
REQUIRED = {"redisUrl": "redis://r", "writeKey": "w", "readKey": "r", "profiles": {"hostPath": {"path": "/p"}}}
MONITORING = {part: {"enabled": True} for part in ("serviceMonitor", "rules", "dashboard")}


def helm(*arguments, values):
    command = [program("helm"), *arguments, "--values", "-"]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True, timeout=120)


def rendered(values, chart=CHART):
    done = helm("template", "lingdrift", chart, values=values)
    assert done.returncode == 0, done.stderr
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(done.stdout) if each}


def container(objects, component):
    return objects["Deployment", f"lingdrift-{component}"]["spec"]["template"]["spec"]["containers"][0]


@pytest.mark.parametrize("values", [{}, REQUIRED | MONITORING | {"worker": {"gpu": True}}])
def test_it_passes_helms_lint(values):
    done = helm("lint", CHART, values=values)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("name", REQUIRED)
def test_a_missing_value_is_named(name):
    done = helm("template", "lingdrift", CHART, values={key: value for key, value in REQUIRED.items() if key != name})
    assert done.returncode and f"Set {name}" in done.stderr


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"worker": {"replica": 3}}, "replica"),
        ({"servicemonitor": {"enabled": True}}, "servicemonitor"),
        ({"image": {"tag": 1.10}}, "tag"),
        ({"writeKey": 12345678901}, "writeKey"),
        ({"env": {"LINGDRIFT_MAX_EXAMPLES": 10**20}}, "LINGDRIFT_MAX_EXAMPLES"),
        ({"redisUrl": "/data/lingdrift.db"}, "redisUrl"),
        ({"env": {"LINGDRIFT_STORE": "lingdrift.db"}}, "LINGDRIFT_STORE"),
    ],
)
def test_a_typo_a_number_that_would_be_mangled_and_sqlite_are_refused(values, named):
    done = helm("template", "lingdrift", CHART, values=REQUIRED | values)
    assert done.returncode and named in done.stderr


def test_a_sqlite_path_in_the_users_own_secret_stops_the_pod(cli, monkeypatch):
    for each in container(rendered(REQUIRED), "worker")["env"]:
        monkeypatch.setenv(each["name"], each.get("value", "lingdrift.db"))
    assert "must be a redis:// URL" in cli("serve").err


def test_named_keys_are_mounted_in_the_api_alone():
    objects = rendered({"redisUrl": "redis://r", "profiles": REQUIRED["profiles"], "keysSecret": "team"})
    api, worker = container(objects, "api"), container(objects, "worker")
    assert f"--keys={api['volumeMounts'][1]['mountPath']}/keys.toml" in api["command"]
    assert len(worker["volumeMounts"]) == 1


def test_a_gpu_worker_asks_for_a_card_and_a_secret_may_be_the_users_own():
    values = {"existingSecret": "mine", "profiles": REQUIRED["profiles"], "worker": {"gpu": True, "imageTag": "cuda"}}
    objects = rendered(values)
    worker = container(objects, "worker")
    assert worker["resources"]["limits"] == {"nvidia.com/gpu": 1} and "--device=cuda" in worker["command"]
    assert (worker["image"], container(objects, "api")["image"]) == ("lingdrift:cuda", f"lingdrift:{__version__}")
    assert "Secret" not in {kind for kind, _ in objects}
    assert {each["valueFrom"]["secretKeyRef"]["name"] for each in worker["env"] if "valueFrom" in each} == {"mine"}


def test_the_chart_that_deploy_writes_carries_the_rules_and_the_dashboard(cli, tmp_path):
    assert not cli("deploy", tmp_path / "out").code
    objects = rendered(REQUIRED | MONITORING, tmp_path / "out/helm/lingdrift")
    rules = yaml.safe_load((ROOT / "deploy/prometheus/rules.yml").read_text())
    assert objects["PrometheusRule", "lingdrift"]["spec"] == rules
    dashboard = json.loads(objects["ConfigMap", "lingdrift-dashboard"]["data"]["lingdrift.json"])
    chooser, *variables = dashboard["templating"]["list"]
    assert (chooser["type"], chooser["query"]) == ("datasource", "prometheus")
    used = {part["datasource"]["uid"] for part in dashboard["panels"] + variables if "datasource" in part}
    assert used == {f"${{{chooser['name']}}}"}
    provisioned = yaml.safe_load((tmp_path / "out/grafana/provisioning/datasources/prometheus.yml").read_text())
    assert [(each["name"], each.get("isDefault")) for each in provisioned["datasources"]] == [("lingdrift", None)]


def test_its_commands_serve_score_and_pass_their_probes(spawn, redis_server, profile_path):
    api_port, worker_port = free_port(), free_port()
    values = {
        "redisUrl": redis_server.url,
        "env": {"LINGDRIFT_MAX_EXAMPLES": 1_000_000, "LINGDRIFT_WINDOWS": "last_1000,5m"},
        "api": {"port": api_port, "loadModel": False},
        "worker": {"metricsPort": worker_port},
    }
    objects = rendered(REQUIRED | MONITORING | values)
    secret = {name: base64.b64decode(value).decode() for name, value in objects["Secret", "lingdrift"]["data"].items()}

    def start(component):
        spec = container(objects, component)
        # What Kubernetes adds for a Service named lingdrift, wherever service links are on.
        env = {"LINGDRIFT_PORT": "tcp://127.0.0.1:1", "LINGDRIFT_SERVICE_HOST": "127.0.0.1"}
        for each in spec["env"]:
            reference = each.get("valueFrom", {}).get("secretKeyRef")
            env[each["name"]] = secret[reference["key"]] if reference else each["value"]
        assert env["LINGDRIFT_PROFILES"] == spec["volumeMounts"][0]["mountPath"]
        name, *arguments = (word.replace("0.0.0.0", "127.0.0.1") for word in spec["command"])
        module = {"lingdrift": "lingdrift", "lingdrift-worker": "lingdrift_workers"}[name]
        return spawn(sys.executable, "-m", module, *arguments, env=env | {"LINGDRIFT_PROFILES": str(profile_path)})

    api, worker = start("api"), start("worker")
    url = f"http://127.0.0.1:{api_port}"
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        api.ready(url + container(objects, "api")[probe]["httpGet"]["path"])
    worker.ready(f"http://127.0.0.1:{container(objects, 'worker')['ports'][0]['containerPort']}/metrics")
    body = {"examples": [{"text": "A fine film."}]}
    assert web.post(f"{url}/ingest", json=body, headers={"Authorization": "Bearer w"}).status_code == 202

    monitor, service = objects["ServiceMonitor", "lingdrift"]["spec"], objects["Service", "lingdrift"]
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    (endpoint,) = monitor["endpoints"]
    key = {"Authorization": f"Bearer {secret[endpoint['authorization']['credentials']['key']]}"}

    def scraped():
        return gauge(web.get(url + endpoint["path"], headers=key).text, "window_examples", window="last_1000")

    assert eventually(scraped, 200) == 1
