"""Risky calls wait here for a human."""
