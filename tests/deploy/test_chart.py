"""The chart, as a real API server takes it. KEDA's and Prometheus's kinds are only stand-ins."""

import json
from importlib.metadata import version

import pytest
from ruamel.yaml import YAML

from deputy.bus import streams
from deputy.settings import MAX_RUN_SECONDS
from deputy_cli.defaults import SERVICES
from deputy_gateway.web import MAX_BODY_BYTES
from tests.deploy.kit import CHART, add_namespace, container_of, install, listed, pod_of, settings_of

pytestmark = pytest.mark.deploy

STAND_INS = {
    "ScaledObject": ("keda.sh", "v1alpha1"),
    "ServiceMonitor": ("monitoring.coreos.com", "v1"),
    "PrometheusRule": ("monitoring.coreos.com", "v1"),
}
AWKWARD = 'a $(DEPUTY_HOST) "b": {c}\n#d'
EVERYTHING = {
    "image": {"repository": "registry.example.com/deputy", "pullSecrets": ["registry"]},
    "namedSecrets": "named",
    "nats": {"caSecret": "nats-ca"},
    "mongodb": {"caSecret": "mongodb-ca"},
    "drainSeconds": 100,
    "trustedProxies": ["10.1.0.0/16", "fd00::/8"],
    "tracing": {"endpoint": "http://collector.monitoring:4318"},
    "sandbox": {"programs": "unconfined"},
    "defaults": {
        "env": {"DEPUTY_LOG_LEVEL": "info"},
        "nodeSelector": {"pool": "ai"},
        "podLabels": {"a": "b"},
    },
    "services": {
        "orchestrator": {"replicas": 3, "env": {"AI_MODEL": AWKWARD, "DEPUTY_RUN_TOKENS": 3_000_000}},
        "toolrunner": {"secretEnv": {"DEPUTY_OIDC_CLIENT_SECRET": {"name": "oidc", "key": "secret"}}},
        "sandbox": {"runtimeClassName": "gvisor"},
        "memory": {"env": {"DEPUTY_LEARN": False}},
    },
    "ingress": {"enabled": True, "host": "deputy.example.com", "className": "nginx"},
    "networkPolicy": {"gatewayFrom": [{"namespaceSelector": {"matchLabels": {"role": "ingress"}}}]},
    "operator": {"enabled": True},
    "keda": {"enabled": True, "natsMonitoringEndpoint": "nats.nats:8222"},
    "monitoring": {
        part: {"enabled": True, "labels": {"release": "prometheus"}}
        for part in ("serviceMonitor", "alerts", "dashboards")
    },
}


def stand_in(kind, group, version):
    plural, schema = f"{kind.lower()}s", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [
                {"name": version, "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
            ],
        },
    }


@pytest.fixture(scope="module")
def plain(cluster):
    add_namespace(cluster, "chart", "restricted")
    return install(cluster, "chart", {})


@pytest.fixture(scope="module")
def full(cluster, plain):
    """An upgrade of the plain release."""
    kinds = listed([stand_in(kind, *api) for kind, api in STAND_INS.items()])
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "gvisor"}}
    cluster.kubectl("create", "--filename=-", input=listed([*kinds["items"], runtime | {"handler": "runsc"}]))
    cluster.kubectl("wait", "--for=condition=Established", "--filename=-", input=kinds)
    return install(cluster, "chart", EVERYTHING)


def try_pods(cluster, namespace, applied):
    """Pod Security judges pods, and no controller makes them here."""
    pods = [
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": pod_of(deployment)}
        for name, deployment in applied["Deployment"].items()
    ]
    create = ("create", "--namespace", namespace, "--dry-run=server", "--filename=-")
    return cluster.run("kubectl", *create, input=listed(pods))


def variables(applied, service):
    given = container_of(applied["Deployment"][service])["env"]
    return {entry["name"]: entry.get("value") or entry["valueFrom"]["secretKeyRef"] for entry in given}


def test_it_lints_and_has_deputys_version(cluster):
    cluster.helm("lint", "--strict", CHART)
    cluster.helm("lint", "--strict", CHART, "--values=-", input=EVERYTHING)
    assert YAML().load(CHART / "Chart.yaml")["appVersion"] == version("deputy")


def test_every_pod_passes_the_restricted_level(cluster, plain, full):
    for applied, pods in ((plain, len(SERVICES)), (full, len(SERVICES) + 1)):
        tried = try_pods(cluster, "chart", applied)
        assert (tried.stderr, len(tried.stdout.splitlines())) == ("", pods)


def test_confining_scripts_needs_a_privileged_namespace_for_the_sandbox_alone(cluster, plain):
    add_namespace(cluster, "scripts", "privileged")
    applied = install(cluster, "scripts", {"sandbox": {"programs": "confined"}})
    assert pod_of(applied["Deployment"]["sandbox"])["hostUsers"] is False
    assert try_pods(cluster, "scripts", applied).stderr == ""
    [refusal] = try_pods(cluster, "chart", applied).stderr.splitlines()
    assert 'pods "sandbox" is forbidden: violates PodSecurity' in refusal


@pytest.mark.parametrize("service", SERVICES)
def test_a_service_is_given_only_settings_that_it_reads(full, service):
    assert set(variables(full, service)) <= settings_of(service)
    assert pod_of(full["Deployment"][service])["enableServiceLinks"] is False


def test_no_two_services_share_a_key_and_only_two_see_named_secrets(full):
    given = [value for service in SERVICES for value in variables(full, service).values()]
    keys = [(value["name"], value["key"]) for value in given if isinstance(value, dict)]
    assert len(keys) == len(set(keys))
    assert ("oidc", "secret") in keys
    volumes = {
        name: {v["name"] for v in pod_of(item)["volumes"]} for name, item in full["Deployment"].items()
    }
    assert {name for name in volumes if "secrets" in volumes[name]} == {"orchestrator", "toolrunner"}
    assert volumes["sandbox"] == {"tmp", "nats-ca"}


def test_values_reach_settings_as_they_were_written(full):
    orchestrator = variables(full, "orchestrator")
    assert orchestrator["AI_MODEL"] == AWKWARD.replace("$", "$$")  # which the kubelet undoes
    assert orchestrator["DEPUTY_RUN_TOKENS"] == "3000000"
    assert variables(full, "memory")["DEPUTY_LEARN"] == "false"
    assert variables(full, "gateway")["DEPUTY_TRUSTED_PROXIES"] == "10.1.0.0/16,fd00::/8"


@pytest.mark.parametrize("service", SERVICES)
def test_budgets_and_policies_select_their_own_pods_and_grace_outlasts_the_drain(full, service):
    labels = {
        name: item["spec"]["template"]["metadata"]["labels"] for name, item in full["Deployment"].items()
    }
    for kind, key in (("PodDisruptionBudget", "selector"), ("NetworkPolicy", "podSelector")):
        wanted = full[kind][service]["spec"][key]["matchLabels"].items()
        assert [name for name in labels if wanted <= labels[name].items()] == [service]
    drain = int(variables(full, service)["DEPUTY_DRAIN_SECONDS"])
    assert pod_of(full["Deployment"][service])["terminationGracePeriodSeconds"] > 2 * drain + 5


def test_only_stores_may_reach_mongodb_by_its_port(plain):
    egress = {name: json.dumps(policy["spec"]["egress"]) for name, policy in plain["NetworkPolicy"].items()}
    assert {name for name in egress if "27017" in egress[name]} == {"toolrunner", "memory", "audit"}


def test_the_ingress_takes_the_largest_body_and_the_longest_stream(full):
    ingress, service = full["Ingress"]["gateway"], full["Service"]["gateway"]
    nginx = {key.rpartition("/")[2]: value for key, value in ingress["metadata"]["annotations"].items()}
    assert (nginx["proxy-buffering"], nginx["proxy-body-size"]) == ("off", f"{MAX_BODY_BYTES >> 20}m")
    assert int(nginx["proxy-read-timeout"]) > MAX_RUN_SECONDS
    assert ingress["spec"]["tls"] == [{"hosts": ["deputy.example.com"], "secretName": "deputy-tls"}]
    backend = ingress["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]
    assert backend == {
        "name": service["metadata"]["name"],
        "port": {"name": service["spec"]["ports"][0]["name"]},
    }


def test_keda_watches_every_real_queue_and_scales_its_consumer(full):
    scaled = {name: item["spec"] for name, item in full["ScaledObject"].items()}
    watched = {
        (trigger["metadata"]["stream"], trigger["metadata"]["consumer"], spec["scaleTargetRef"]["name"])
        for spec in scaled.values()
        for trigger in spec["triggers"]
    }
    assert watched == {
        (q.stream, q.name, full["Deployment"][q.name]["metadata"]["name"]) for q in streams.QUEUES
    }
    assert scaled["orchestrator"]["minReplicaCount"] == 3


def test_the_alerts_and_dashboards_arrive_unchanged(full):
    assert full["PrometheusRule"]["alerts"]["spec"] == YAML(typ="safe").load(CHART / "files/alerts.yaml")
    files = {f"deputy-{file.name}": file.read_text() for file in (CHART / "files/dashboards").iterdir()}
    assert full["ConfigMap"]["dashboards"]["data"] == files
    wanted = full["ServiceMonitor"]["metrics"]["spec"]["selector"]["matchLabels"]
    assert wanted.items() <= full["Service"]["metrics"]["metadata"]["labels"].items()


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"services": {"gatway": {}}}, "gatway"),
        ({"services": {"audit": {"replica": 1}}}, "replica"),
        ({"services": {"toolrunner": {"env": {"DEPUTY_MASTER_KEY": "x"}}}}, "DEPUTY_MASTER_KEY"),
        ({"ingress": {"enabled": True}}, "ingress.host"),
        ({"ingress": {"enabled": True, "host": "a.example.com"}}, "trustedProxies"),
        ({"keda": {"enabled": True}}, "keda.natsMonitoringEndpoint"),
    ],
)
def test_a_bad_value_is_named(cluster, values, named):
    rendered = cluster.run("helm", "template", CHART, "--values=-", input=values)
    assert rendered.returncode
    assert named in rendered.stderr
