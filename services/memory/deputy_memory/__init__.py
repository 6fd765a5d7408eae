"""Stores and recalls conversations, memories and knowledge, all sealed."""
