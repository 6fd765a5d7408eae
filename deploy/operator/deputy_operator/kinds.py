"""The kinds of resource, and how each is a file in a definitions folder."""

import base64
import json
from dataclasses import dataclass
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from deputy.agents.base import Strict
from deputy.agents.kinds import KINDS as DECLARED
from deputy.faults import Json
from deputy.workflows.findings import Finding, Invalid, findings_of

GROUP, VERSION = "deputy.internal", "v1alpha1"


class Shaped(Strict):
    """A spec that differs from its file, whose keys are free or whose order matters."""

    def item(self) -> Json:
        raise NotImplementedError

    @classmethod
    def spec(cls, content: Any) -> Json:
        raise NotImplementedError


class Workflow(Shaped):
    nodes: list[Json]
    access: list[str] | None = Field(None, description="Usernames and APP/PERMISSION pairs.")
    variables: Json = {}

    def item(self) -> Json:
        return _holding(self.variables | {"nodes": self.nodes, "access": self.access})

    @classmethod
    def spec(cls, content: Any) -> Json:
        variables = dict(content) if isinstance(content, dict) else {"nodes": content}
        spec = {key: variables.pop(key) for key in ("access", "nodes") if key in variables}
        return ({"variables": variables} if variables else {}) | spec


class Category(Strict):
    name: str
    description: str = ""
    workflow: str


class Routing(Shaped):
    categories: list[Category]

    def item(self) -> Json:
        return _holding({one.name: one.model_dump(exclude={"name"}) for one in self.categories})

    @classmethod
    def spec(cls, content: Any) -> Json:
        return {"categories": [{"name": name} | category for name, category in content.items()]}


class Preset(Shaped):
    values: Json

    def item(self) -> Json:
        return _holding(self.values)

    @classmethod
    def spec(cls, content: Any) -> Json:
        return {"values": content}


class StructuredOutput(Shaped):
    jsonSchema: str = Field(description="As JSON text, since Kubernetes would sort an object's keys.")

    def item(self) -> Json:
        return {"content": _base64(self.jsonSchema.encode())}

    @classmethod
    def spec(cls, content: Any) -> Json:
        return {"jsonSchema": json.dumps(content, indent=2, ensure_ascii=False)}


class File(Shaped):
    text: str | None = None
    base64: str | None = Field(None, json_schema_extra={"format": "byte"})

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        if (self.text is None) == (self.base64 is None):
            raise ValueError("needs either text or base64")
        base64.b64decode(self.base64 or "")
        return self

    def item(self) -> Json:
        return {"content": self.base64 if self.text is None else _base64(self.text.encode())}

    @classmethod
    def spec(cls, content: bytes) -> Json:
        try:
            return {"text": content.decode()}
        except UnicodeDecodeError:
            return {"base64": _base64(content)}


class Document(File):
    index: str = Field(pattern=r"^[^/]+$")
    access: list[str] | None = Field(None, description="Who may find it. By default, everyone.")
    topics: list[str] = []

    def item(self) -> Json:
        return super().item() | {"access": self.access, "topics": self.topics}


@dataclass(frozen=True)
class Kind:
    name: str
    folder: str
    shape: type[Shaped] | None = None
    unnamed: str = "{}"  # the name of one whose spec has none, from the resource's

    @property
    def plural(self) -> str:
        return self.name.lower().replace("query", "querie") + "s"

    @property
    def is_declared(self) -> bool:
        return self.name.lower() in DECLARED

    def name_of(self, resource: str) -> str:
        return resource.replace("-", "_") if self.is_declared else self.unnamed.format(resource)

    def item(self, resource: Json) -> Json:
        """As a source offers it. Raises Invalid."""
        if strays := sorted(resource.keys() - {"apiVersion", "kind", "metadata", "spec", "status"}):
            raise Invalid(*(Finding("", key, "This key is unknown. Is it meant for spec?") for key in strays))
        spec = dict(resource["spec"])
        name = spec.pop("name", None) or self.name_of(resource["metadata"]["name"])
        path = f"{self.folder}/{name}.json"
        if not self.shape:
            return {"path": path} | _holding(({"name": name} if self.is_declared else {}) | spec)
        try:
            shaped = self.shape.model_validate(spec)
        except ValidationError as error:
            raise Invalid(*findings_of(error, "", "spec", self.shape.model_fields)) from None
        if isinstance(shaped, File):
            path = f"{self.folder}/{shaped.index}/{name}" if isinstance(shaped, Document) else name
        return {"path": path} | shaped.item()


DOCUMENT, FILE = Kind("KnowledgeDocument", "Knowledge", Document), Kind("File", "", File)
KINDS = (
    *(Kind(kind.title(), model.folder) for kind, model in DECLARED.items()),
    DOCUMENT,
    Kind("Workflow", "Workflows", Workflow, "_shared/{}/_DefaultWorkflow"),
    Kind("Profile", "Users"),
    Kind("Routing", "Routing", Routing),
    Kind("ModelEndpoint", "Endpoints"),  # Kubernetes has Endpoints of its own
    Kind("ApiType", "ApiTypes"),
    Kind("Preset", "Presets", Preset),
    Kind("PromptTemplate", "PromptTemplates"),
    Kind("StructuredOutput", "StructuredOutputs", StructuredOutput),
    Kind("MCPServer", "MCPServers"),
    FILE,
)


def _holding(content: Json) -> Json:
    return {"content": _base64(json.dumps(content, ensure_ascii=False).encode())}


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
