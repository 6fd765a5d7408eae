"""Prints the reference page: `python -m deputy_toolrunner.reference > docs/operations.md`."""

from itertools import groupby

from deputy_toolrunner.catalog import build_catalog
from deputy_toolrunner.operation import OPERATIONS, Operation

_INTRODUCTION = """# Operations

Generated from the declarations by `python -m deputy_toolrunner.reference`.
"Who" is the lowest tier that may call an operation; below super, only within their own applications.
Required arguments are in bold. [Access control](access-control.md) explains the conventions."""


def reference() -> str:
    build_catalog()
    lines = [_INTRODUCTION]
    ordered = sorted((op for op in OPERATIONS.values() if not op.is_step), key=_feature)
    for feature, operations in groupby(ordered, _feature):
        lines += [f"\n## {feature}\n", "| Route | Tool | Who | Arguments | Does |", "|---|---|---|---|---|"]
        lines += map(_row, operations)
    return "\n".join(lines)


def _feature(operation: Operation) -> str:
    return operation.handler.__module__.rpartition(".")[2].replace("_", " ").capitalize()


def _row(operation: Operation) -> str:
    assert not isinstance(operation.arguments, dict)  # declared tools are not on this page
    fields = operation.arguments.model_fields
    cells = (
        f"`{' or '.join(operation.methods)} {operation.path}`",
        f"`{operation.name}`" if operation.is_tool else "",
        " with ".join((operation.needs.name.lower(), *(f"`{name}`" for name in operation.permissions))),
        ", ".join(f"**{name}**" if field.is_required() else name for name, field in fields.items()),
        operation.description,
    )
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    print(reference())
