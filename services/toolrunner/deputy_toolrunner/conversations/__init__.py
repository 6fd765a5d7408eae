"""Stored conversations over HTTP, and who may read another person's."""
