"""Keeps the log of every turn, call and decision, and answers questions about it."""
