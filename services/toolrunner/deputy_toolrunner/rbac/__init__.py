"""Applications, users, roles, permissions, resources, categories and grants."""
