"""Serves the web console, whose source is in `services/gateway/console`."""
