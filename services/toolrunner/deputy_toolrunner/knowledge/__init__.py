"""Knowledge indexes: who may change and search them, and reading the files that go in."""
