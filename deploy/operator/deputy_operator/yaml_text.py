"""YAML that kubectl and Helm read as it was meant. They follow YAML 1.1, where `no` is not text."""

import io
import re

from ruamel.yaml import YAML
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.representer import RoundTripRepresenter

from deputy.faults import Json

_AMBIGUOUS = re.compile(r"(y|n|yes|no|on|off|true|false|null)$|[-+.\d]", re.IGNORECASE)


class _Representer(RoundTripRepresenter):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def text(self, text: str) -> ScalarNode:
        is_plain = text.replace("\n", "").isprintable() and not _AMBIGUOUS.match(text)
        style = '"' if not is_plain else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Representer.add_representer(str, _Representer.text)


def as_yaml(document: Json) -> str:
    yaml, written = YAML(pure=True), io.StringIO()
    yaml.Representer, yaml.width = _Representer, 1 << 30
    yaml.dump(document, written)
    return written.getvalue()
