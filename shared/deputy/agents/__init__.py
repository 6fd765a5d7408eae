"""Agents, skills, objects and the tools that are declared rather than written."""
