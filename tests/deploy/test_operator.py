"""The operator, with the chart's account, role and settings, between a real API server and Deputy."""

import json
import subprocess
from contextlib import contextmanager

import httpx2
import pytest

from deputy_cli.launcher.ports import free_port
from deputy_cli.launcher.servers import inherited
from tests.support.stack import DEPUTY, ROOT, deputy, eventually, running

pytestmark = pytest.mark.deploy

CHART = ROOT / "deploy/helm/deputy"
AGENT = "tier1_support"


class Namespace:
    """With the chart's operator installed in it."""

    def __init__(self, cluster, name, folder, *values):
        self.cluster, self.name = cluster, name
        self.key, self.log = folder / "key", folder / "operator.log"
        self.kubectl("create", "namespace", name)
        values = [f"--set=operator.{value}" for value in ("enabled=true", *values)]
        chart = cluster.helm(
            "template", "deputy", CHART, "-n", name, "-s", "templates/operator.yaml", *values
        )
        self.kubectl("create", "--filename=-", input=chart)
        pod = cluster.get("deployment/deputy-operator", "-n", name)["spec"]["template"]["spec"]
        [self.container] = pod["containers"]
        self.account = pod["serviceAccountName"]
        self.kubeconfig = cluster.kubeconfig_for(name, self.kubectl("create", "token", self.account))

    def kubectl(self, *arguments, input=None):
        return self.cluster.kubectl("--namespace", self.name, *arguments, input=input)

    @contextmanager
    def operator(self, url):
        probe = f"http://127.0.0.1:{free_port()}{self.container['livenessProbe']['httpGet']['path']}"
        local = {"DEPUTY_URL": url, "DEPUTY_KEY_FILE": str(self.key), "DEPUTY_OPERATOR_PROBE_URL": probe}
        settings = {one["name"]: one.get("value", "") for one in self.container["env"]}
        assert local.keys() < settings.keys()
        env = inherited() | settings | local | {"KUBECONFIG": str(self.kubeconfig)}
        with (
            self.log.open("w") as log,
            running(
                DEPUTY, *self.container["args"], env=env, stdout=log, stderr=subprocess.STDOUT
            ) as process,
        ):
            eventually(lambda: process.poll() is not None or httpx2.get(probe).is_success, 60)
            yield
        assert (process.returncode, "Traceback" in self.log.read_text()) == (0, False), self.log.read_text()

    def apply(self, kind, name, /, **spec):
        resource = {
            "apiVersion": "deputy.internal/v1alpha1",
            "kind": kind,
            "metadata": {"name": name},
            "spec": spec,
        }
        self.kubectl("apply", "--filename=-", input=resource)

    def edit(self, resource, **spec):
        self.kubectl("patch", resource, "--type=merge", f"--patch={json.dumps({'spec': spec})}")

    def conditions(self):
        """Those that are about what each resource says now."""
        found = {}
        for one in json.loads(self.kubectl("get", "deputy", "--output=json"))["items"]:
            [ready] = one.get("status", {}).get("conditions", [{}])
            is_current = ready.get("observedGeneration") == one["metadata"]["generation"]
            found[f"{one['kind']}/{one['metadata']['name']}"] = ready if is_current else {"reason": None}
        return found

    def settles(self, unready=None):
        """Waits until all but these are in force."""
        seen = {}

        def has_settled():
            seen["conditions"] = self.conditions()
            reasons = {key: ready["reason"] for key, ready in seen["conditions"].items()}
            return {key: reason for key, reason in reasons.items() if reason != "Applied"} == (unready or {})

        try:
            eventually(has_settled, 60)
        except AssertionError:
            pytest.fail(f"{seen}\n{self.log.read_text()}")
        return seen["conditions"]


@pytest.fixture(scope="module")
def _crds(cluster):
    cluster.kubectl("apply", "--server-side", "--force-conflicts", "--filename", CHART / "crds")
    cluster.kubectl("wait", "--for=condition=Established", "--filename", CHART / "crds")


def manifests(example):
    done = deputy("manifests", ROOT / "examples" / example)
    assert done.returncode == 0, done.stderr
    return done.stdout


def definitions(root):
    return {f"{one['kind']}/{one['name']}": one["label"] for one in root.api("GET", "ai/metadata")["items"]}


@pytest.mark.usefixtures("_crds")
def test_the_help_desk_is_applied_used_edited_broken_mended_and_deleted(cluster, root, tmp_path):
    desk, ann = Namespace(cluster, "desk", tmp_path, "resyncSeconds=2"), root.add_user("ann")
    desk.key.write_text(root.api("POST", "keys", name="kubernetes")["key"] + "\n")
    root.api("POST", "objects", name="by_hand", label="By hand")
    with desk.operator(root.url):
        desk.kubectl("apply", "--filename=-", input=manifests("helpdesk"))
        assert {ready["status"] for ready in desk.settles().values()} == {"True"}
        assert desk.kubectl("get", "agents").split()[:7] == [
            *("NAME", "READY", "REASON", "AGE", "tier1-support", "True", "Applied")
        ]
        assert "TCP" in ann.use_tool("search_knowledge", model=AGENT, query="vpn drops")["hits"][0]["snippet"]
        id = ann.use_tool("action_create_ticket", model=AGENT, subject="VPN drops")["recordId"]
        assert ann.api("GET", f"data/ticket/{id}")["status"] == "open"

        desk.edit("agent/tier1-support", label="Night desk")
        desk.edit("action/create-ticket", sucessMessage="Done.")
        desk.edit("knowledgedocument/faq-faq-md", acess=["root"])
        desk.apply("Workflow", "hello", nodes=[{"type": "StaticResponse", "content": "Hello."}])
        desk.apply("Object", "by-hand", label="Mine")
        desk.kubectl("delete", "skill/faq")
        unready = {
            "Workflow/hello": "Denied",
            "Object/by-hand": "Conflict",
            "Agent/tier1-support": "Incomplete",
        }
        misspelt = dict.fromkeys(("Action/create-ticket", "KnowledgeDocument/faq-faq-md"), "Invalid")
        conditions = desk.settles(unready | misspelt)
        assert "Did you mean 'successMessage'?" in conditions["Action/create-ticket"]["message"]
        assert "Did you mean 'access'?" in conditions["KnowledgeDocument/faq-faq-md"]["message"]
        assert "There is no skill 'faq'" in conditions["Agent/tier1-support"]["message"]
        assert definitions(root)[f"agent/{AGENT}"] == "Night desk"
        assert ann.use_tool("action_create_ticket", model=AGENT, subject="Still works")["recordId"]
        assert root.api("GET", "knowledge/faq/documents")["total"] == 1

        desk.edit("action/create-ticket", sucessMessage=None, successMessage="Done.")
        desk.edit("knowledgedocument/faq-faq-md", acess=None, access=["root"])
        desk.edit("agent/tier1-support", skills=["tickets"])
        desk.kubectl("delete", "workflow/hello", "object/by-hand")
        desk.settles()
        assert root.api("GET", "knowledge/faq/documents")["items"][0]["access"] == ["root"]

        root.api("PUT", f"ai/metadata/agent/{AGENT}", definition={"label": "Drifted"})
        eventually(lambda: definitions(root)[f"agent/{AGENT}"] == "Night desk")
        logged = root.log("rbac-console", resName="/api/v1/sources/{source}")
        assert {(entry["username"], entry["action"]) for entry in logged} == {("root", "PUT")}

        desk.kubectl("delete", "deputy", "--all", "--timeout=60s")
        assert definitions(root) == {"object/by_hand": "By hand"}
        assert root.api("GET", "knowledge")["items"] == []

    account = f"--as=system:serviceaccount:desk:{desk.account}"
    for asked in (
        ("get", "secrets", "-n=desk"),
        ("delete", "agents", "-n=desk"),
        ("list", "agents", "-n=default"),
    ):
        assert cluster.run("kubectl", "auth", "can-i", *asked, account).stdout == "no\n"
    with pytest.raises(AssertionError, match=r"spec\.fields: Invalid value"):
        desk.apply("Object", "wrong", label="Wrong", fields="subject")


@pytest.mark.usefixtures("_crds")
def test_workflows_outlast_a_restart_an_outage_and_the_deletion_of_what_they_need(
    cluster, operator, root, tmp_path
):
    only_by_watching = "resyncSeconds=3600"
    lab = Namespace(
        cluster, "lab", tmp_path, "privileged=true", f"environment={root.environment}", only_by_watching
    )
    lab.kubectl("apply", "--filename=-", input=manifests("workflows"))
    with lab.operator(root.url):
        lab.settles(dict.fromkeys(lab.conditions(), "Refused"))
        lab.key.write_text(operator.token)
        lab.settles()
        assert "lab:critic" in {model.id for model in root.sdk.models.list()}

    lab.apply("Workflow", "hello", name="lab/hello/_DefaultWorkflow", nodes=[{"prompt": "@say hello"}])
    lab.kubectl("delete", "modelendpoint/critic", "--wait=false")
    waiting = dict.fromkeys(("Workflow/hello", "ModelEndpoint/critic"), "Unreachable")
    with lab.operator(f"http://127.0.0.1:{free_port()}"):
        lab.settles(waiting)
        lab.edit("workflow/hello", nodes=[{"prompt": "@say hello again"}])
        lab.settles(waiting)
    [only_line] = lab.log.read_text().splitlines()
    assert "Deputy does not answer" in only_line

    with lab.operator(root.url):
        held = lab.settles({"ModelEndpoint/critic": "InUse"})["ModelEndpoint/critic"]
        assert "Workflows/lab/" in held["message"]
        assert root.ask("hi", model="lab:hello") == "hello again"
        lab.kubectl("delete", "deputy", "--all", "--timeout=60s")
        assert "lab:critic" not in {model.id for model in root.sdk.models.list()}
