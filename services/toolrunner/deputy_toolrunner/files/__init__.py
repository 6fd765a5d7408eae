"""Each user's own files."""
