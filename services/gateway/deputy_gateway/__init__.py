"""Translates each HTTP dialect to and from bus messages, and authenticates its callers."""
