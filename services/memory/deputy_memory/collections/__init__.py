"""Sealed collections, and searching them."""
