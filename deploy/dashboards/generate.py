"""Writes the chart's Grafana dashboards from panels.yaml: `python deploy/dashboards/generate.py`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

Json = dict[str, Any]
SOURCE = Path(__file__).with_name("panels.yaml")
OUTPUT = Path(__file__).parents[1] / "helm/deputy/files/dashboards"
COLUMNS = 24
DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
VARIABLES = [
    {"name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus"},
    {
        "name": "namespace",
        "label": "Namespace",
        "type": "query",
        "datasource": DATASOURCE,
        "query": "label_values(deputy_bus_connected, namespace)",
        "refresh": 2,
        "includeAll": True,
        "allValue": ".*",  # which also matches targets that have no such label
        "current": {"text": "All", "value": "$__all"},
    },
]


def dashboards() -> dict[Path, str]:
    sources = YAML(typ="safe").load(SOURCE)
    return {OUTPUT / f"{name}.json": _text(name, source) for name, source in sources.items()}


def _text(name: str, source: Json) -> str:
    """A panel to a line, so that a diff names the panels that changed."""
    dashboard = {
        "uid": f"deputy-{name}",
        "title": f"Deputy: {source['title']}",
        "description": source["about"],
        "tags": ["deputy"],
        "schemaVersion": 39,
        "graphTooltip": 1,
        "refresh": "30s",
        "time": {"from": "now-6h", "to": "now"},
        "links": [{"type": "dashboards", "tags": ["deputy"], "includeVars": True, "keepTime": True}],
        "templating": {"list": VARIABLES},
    }
    head = "".join(f"  {json.dumps(key)}: {json.dumps(value)},\n" for key, value in dashboard.items())
    panels = (json.dumps({"id": id} | panel) for id, panel in enumerate(_laid_out(source["rows"]), 1))
    return "{\n" + head + '  "panels": [\n    ' + ",\n    ".join(panels) + "\n  ]\n}\n"


def _laid_out(rows: list[list[Json]]) -> Iterator[Json]:
    top = 0
    for row in rows:
        width, height = COLUMNS // len(row), 4 if "stat" in row[0] else 8
        for column, panel in enumerate(row):
            yield _panel(panel) | {"gridPos": {"x": column * width, "y": top, "w": width, "h": height}}
        top += height


def _panel(source: Json) -> Json:
    is_stat = "stat" in source
    look: Json = {"unit": source["unit"], "min": 0}
    if is_stat:
        steps = [{"color": "text", "value": None}]
        steps += [{"color": "red", "value": source["red_from"]}] if "red_from" in source else []
        look["thresholds"] = {"mode": "absolute", "steps": steps}
        options = {"graphMode": "none", "reduceOptions": {"calcs": ["lastNotNull"]}}
        queries = {"": source["stat"]}
    else:
        look["custom"] = {"fillOpacity": 10, "showPoints": "never"}
        options = {"tooltip": {"mode": "multi", "sort": "desc"}}
        queries = source.get("lines") or {
            f"p{rank}": f"histogram_quantile({rank / 100}, sum by (le) (rate({source['quantiles']}[])))"
            for rank in (50, 95, 99)
        }
    return {
        "title": source["title"],
        "description": source["about"],
        "type": "stat" if is_stat else "timeseries",
        "datasource": DATASOURCE,
        "targets": [
            {"refId": chr(ord("A") + n), "expr": _in_full(query), "legendFormat": legend, "instant": is_stat}
            for n, (legend, query) in enumerate(queries.items())
        ],
        "fieldConfig": {"defaults": look, "overrides": []},
        "options": options,
    }


def _in_full(query: str) -> str:
    def scoped(found: re.Match[str]) -> str:
        return found[1] + "{" + ", ".join(filter(None, ('namespace=~"$namespace"', found[2]))) + "}"

    return re.sub(r"(deputy_\w+)(?:\{(.*?)\})?", scoped, query).replace("[]", "[$__rate_interval]")


if __name__ == "__main__":
    for path, text in dashboards().items():
        path.write_text(text)
