"""Operations that the sandbox pool carries out: requests, scripts and MCP calls."""
