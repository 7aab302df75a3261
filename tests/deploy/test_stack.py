"""The compose stack without a Docker engine: its services run natively, from the shipped files."""

import http.server
import json
import os
import shutil
import subprocess
import threading

import httpx
import pytest
import yaml

from tests.support import corpus
from tests.support.processes import BIN, ROOT, Redis, eventually, free_port, gauge, program, web

DEPLOY = ROOT / "deploy"
SECRETS = {"LINGDRIFT_WRITE_KEY": "w", "LINGDRIFT_READ_KEY": "r", "GRAFANA_PASSWORD": "g"}
DASHBOARD = json.loads((DEPLOY / "grafana/dashboards/lingdrift.json").read_text())
RULES = yaml.safe_load((DEPLOY / "prometheus/rules.yml").read_text())


def panels_of(dashboard):
    return [each for panel in dashboard["panels"] for each in panel.get("panels", [panel])]


def compose_config(*files, secrets=SECRETS):
    plugin = (
        shutil.which("docker") and subprocess.run(["docker", "compose", "version"], capture_output=True).returncode == 0
    )
    command = [
        *(["docker", "compose"] if plugin else [program("docker-compose")]),
        *(f"--file={name}" for name in files),
    ]
    done = subprocess.run(
        [*command, "config", "--format=json"], cwd=ROOT, env=os.environ | secrets, capture_output=True
    )
    return json.loads(done.stdout)["services"] if done.returncode == 0 else done.stderr.decode()


def test_the_rules_and_routes_pass_their_own_tools():
    subprocess.run([program("promtool"), "test", "rules", "rules.test.yml"], cwd=DEPLOY / "prometheus", check=True)
    for severity in ("page", "ticket", "info"):
        routes = [
            program("amtool"),
            "config",
            "routes",
            "test",
            f"--config.file={DEPLOY}/alertmanager/alertmanager.yml",
        ]
        assert subprocess.check_output([*routes, f"severity={severity}"], text=True).strip() == severity


def test_alertmanager_sends_one_message_for_an_incident(spawn, tmp_path, webhook):
    hook, received = webhook
    address = start_alertmanager(spawn, tmp_path, hook)
    severities = {rule["alert"]: rule["labels"] for group in RULES["groups"] for rule in group["rules"]}
    firing = {
        "fallen": ["ExpectedAccuracyLow", "ClassQualityLow", "NewTopic", "LanguageChanged", "ClassMixChanged"],
        "doubtful": ["FallUnconfirmed", "AccuracyUnverified", "NewLanguage", "LanguageChanged"],
        "harmless": ["ClassMixChanged"],
    }
    alerts = [
        {
            "labels": {"alertname": f"Lingdrift{name}", "profile": profile, "segment": "all"}
            | severities[f"Lingdrift{name}"]
        }
        for profile, names in firing.items()
        for name in names
    ]
    web.post(f"http://{address}/api/v2/alerts", json=alerts).raise_for_status()
    eventually(lambda: len(received) >= 5)
    groups = web.get(f"http://{address}/api/v2/alerts/groups", params={"inhibited": "false"}).json()
    assert sorted((each["labels"]["profile"], each["receiver"]["name"], len(each["alerts"])) for each in groups) == [
        ("doubtful", "ticket", 2),
        ("fallen", "page", 2),
        ("harmless", "info", 1),
    ]


def test_every_alert_has_a_unit_test_and_a_runbook():
    tests, manual = (DEPLOY / "prometheus/rules.test.yml").read_text(), (ROOT / "docs/how-to/runbook.md").read_text()
    for rule in (rule for group in RULES["groups"] for rule in group["rules"]):
        assert rule["alert"] in tests and f"## {rule['alert']}\n" in manual
        assert rule["annotations"]["runbook"].endswith("#" + rule["alert"].lower())


def test_no_query_tells_the_replicas_apart():
    queries = json.dumps([RULES, DASHBOARD])
    assert queries.count("without (") == queries.count("without (instance, pod") > 0


def test_the_dashboard_can_be_provisioned():
    assert DASHBOARD["uid"] and "id" not in DASHBOARD and "${DS_" not in json.dumps(DASHBOARD)


def test_compose_wants_keys_and_publishes_on_loopback_only():
    services = compose_config("docker-compose.yml")
    assert set(services) == {"api", "worker", "redis", "prometheus", "alertmanager", "grafana"}
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    assert "LINGDRIFT_READ_KEY" in compose_config("docker-compose.yml", secrets=SECRETS | {"LINGDRIFT_READ_KEY": ""})


@pytest.fixture
def webhook():
    received = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            alerts = json.loads(self.rfile.read(int(self.headers["content-length"])))["alerts"]
            received.extend((self.path, alert["labels"]["alertname"]) for alert in alerts)
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        server.shutdown()


def start_alertmanager(spawn, folder, hook):
    alertmanager = f"127.0.0.1:{free_port()}"
    routing = yaml.safe_load((DEPLOY / "alertmanager/alertmanager.yml").read_text())
    routing["route"] |= {"group_wait": "1s", "group_interval": "1s"}
    for receiver in routing["receivers"]:
        receiver["webhook_configs"] = [{"url": f"{hook}/{receiver['name']}"}]
    (folder / "alertmanager.yml").write_text(yaml.safe_dump(routing))
    flags = [f"--web.listen-address={alertmanager}", "--cluster.listen-address=", f"--storage.path={folder}/alerts"]
    spawn(
        program("prometheus-alertmanager", "alertmanager"), *flags, "--config.file=alertmanager.yml", cwd=folder
    ).ready(f"http://{alertmanager}/-/ready")
    return alertmanager


def start_monitoring(spawn, folder, api, worker, hook):
    """The shipped configuration, with loopback addresses and every wait cut to seconds."""
    prometheus, alertmanager = f"127.0.0.1:{free_port()}", start_alertmanager(spawn, folder, hook)
    (folder / "read_key").write_text(SECRETS["LINGDRIFT_READ_KEY"])
    scraping = (DEPLOY / "prometheus/prometheus.yml").read_text()
    for old, new in {
        "api:8000": api,
        "alertmanager:9093": alertmanager,
        "dns_sd_configs: [{names: [worker], type: A, port: 9100}]": f"static_configs: [{{targets: ['{worker}']}}]",
        "/run/secrets": str(folder),
        "15s": "1s",
    }.items():
        assert old in scraping
        scraping = scraping.replace(old, new)
    (folder / "prometheus.yml").write_text(scraping)
    hurried = [
        g | {"rules": [r | {"for": "1s" if "lingdrift_alarm" in r["expr"] else r["for"]} for r in g["rules"]]}
        for g in RULES["groups"]
    ]
    (folder / "rules.yml").write_text(yaml.safe_dump({"groups": hurried}))
    flags = [f"--web.listen-address={prometheus}", f"--storage.tsdb.path={folder}/tsdb", "--config.file=prometheus.yml"]
    spawn(program("prometheus"), *flags, cwd=folder).ready(f"http://{prometheus}/-/ready")
    return f"http://{prometheus}/api/v1"


@pytest.fixture
def start_stack(spawn, tmp_path, profile_path):
    stores = []

    def start(services, port, **overrides):
        stores.append(Redis(tmp_path, services["redis"]["command"][1:]))
        local = {"PROFILES": str(profile_path.parent), "STORE": stores[0].url, "HOST": "127.0.0.1", "PORT": str(port)}
        local |= {"METRICS_HOST": "127.0.0.1", "METRICS_PORT": str(free_port())}
        local = {f"LINGDRIFT_{name}": value for name, value in (local | overrides).items()}
        for service in (services["worker"], services["api"]):
            environment = {name: local.get(name, value) for name, value in service["environment"].items()}
            api = spawn(BIN / service["command"][0], *service["command"][1:], env=environment)
        api.ready(f"http://127.0.0.1:{port}/readyz")
        check = [part.replace("8000", str(port)) for part in services["api"]["healthcheck"]["test"]]
        subprocess.run([BIN / check[1], *check[2:]], check=True, timeout=60)
        return httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"Authorization": "Bearer w"}, timeout=60)

    yield start
    for store in stores:
        store.kill()


def test_a_ticket_pages_once_labels_confirm_it_and_every_panel_fills(start_stack, spawn, tmp_path, webhook):
    port, worker, (hook, received) = free_port(), free_port(), webhook
    prometheus = start_monitoring(
        spawn, tmp_path, f"127.0.0.1:{port}", f"127.0.0.1:{worker}", hook
    )  # first, as may happen
    api = start_stack(compose_config("docker-compose.yml"), port, METRICS_PORT=str(worker))
    rows = corpus.reviews(1000, 60, accuracy=0.6, nouns=corpus.GADGETS)
    assert api.post("/ingest", json={"examples": corpus.unlabelled(rows)}).status_code == 202
    eventually(lambda: ("/ticket", "LingdriftFallUnconfirmed") in received)
    eventually(lambda: "LingdriftLanguageChanged" in web.get(f"{prometheus}/alerts").text)
    assert "/page" not in dict(received)

    api.post(
        "/labels", json={"labels": [{"id": row["id"], "label": row["label"], "random": True} for row in rows[:100]]}
    )
    eventually(lambda: ("/page", "LingdriftObservedAccuracyLow") in received)
    # The estimate's alert becomes a page too, which Alertmanager hides behind that of the labels.
    eventually(lambda: "LingdriftExpectedAccuracyLow" in web.get(f"{prometheus}/alerts").text)
    values = {
        "$profile": "films",
        "$segment": "all",
        "$window": "last_1000",
        "$class": "positive",
        "$__rate_interval": "1m",
    }
    queries = [target["expr"] for panel in panels_of(DASHBOARD) for target in panel["targets"]]
    queries += [
        variable["query"].removeprefix("label_values(").rpartition(",")[0]
        for variable in DASHBOARD["templating"]["list"]
        if variable["type"] == "query"
    ]
    for query in [*queries, 'lingdrift_examples_total{job="lingdrift-worker", outcome="counted"} == 1000']:
        for name, value in values.items():
            query = query.replace(name, value)

        def answered(query=query):
            series = web.get(f"{prometheus}/query", params={"query": query}).json()["data"]["result"]
            return any(each["value"][1] != "NaN" for each in series)

        assert eventually(answered, 30), query


def test_the_gpu_variant_queues_on_an_api_with_no_model(start_stack):
    services = compose_config("docker-compose.yml", "docker-compose.gpu.yml")
    assert services["worker"]["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
    api = start_stack(services, free_port(), DEVICE="auto")
    assert api.post("/score", json={"text": "A film."}).json()["error"] == "no_model"
    api.post("/ingest", json={"examples": [{"text": "A film."}]})
    reading = {"Authorization": "Bearer r"}
    assert eventually(lambda: gauge(api.get("/metrics", headers=reading).text, "window_examples", window="1h"))
