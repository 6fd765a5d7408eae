"""Runs workflows node by node: calls models, asks for tools, and keeps a journal of both."""
