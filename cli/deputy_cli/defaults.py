from pathlib import Path

SERVICES = ("toolrunner", "sandbox", "memory", "audit", "orchestrator", "gateway")
DEFAULT_PORT = 12180
DEFAULT_DATA = Path("deputy-data")
DEFAULT_LOCAL_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
