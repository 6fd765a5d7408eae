"""The node types. Each module here is listed in `deputy.workflows.workflow`."""
