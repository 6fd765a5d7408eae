"""The node types. Every module here is loaded, and each subclass of `Node` is a type."""
