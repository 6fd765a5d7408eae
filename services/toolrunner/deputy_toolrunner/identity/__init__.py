"""Passwords, login tokens, API keys and environments."""
