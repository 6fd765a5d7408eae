"""The Kubernetes operator, which keeps a namespace's resources in force as definitions."""
