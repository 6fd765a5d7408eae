"""The records of declared objects: who may do what to them, and the routes and tools that do it."""
