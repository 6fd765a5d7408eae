"""Wolf's dialect."""
