"""Agents: which tools there are, and which of them an agent has for one caller."""
