"""Authorises and executes operations, and holds the risky ones for a decision."""
