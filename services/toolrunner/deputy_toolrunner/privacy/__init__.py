"""Export and erasure of one user, and rotation of the master key."""
