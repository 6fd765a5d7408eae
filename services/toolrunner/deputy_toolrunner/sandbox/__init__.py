"""The sandbox pool: a service of its own, with no database, no keys and only its own subjects."""
