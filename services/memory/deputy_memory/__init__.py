"""Stores and recalls conversations. It holds no keys: messages arrive and leave sealed."""
