"""The workflow language: a definitions folder, its templates and nodes, and the engine that plays them."""
