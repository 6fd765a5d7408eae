"""An MCP server on the official SDK."""

import os
from pathlib import Path

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("test", log_level="CRITICAL")


@server.tool()
def add(numbers: list[int], label: str) -> dict[str, int]:
    return {label: sum(numbers)}


@server.tool(structured_output=False)
def look(paths: list[str]) -> str:
    return f"{os.getenv('TOKEN', '')[::-1]} {[Path(path).exists() for path in paths]}"


@server.tool()
def fail() -> str:
    raise ToolError("out of paper")


if __name__ == "__main__":
    server.run()
