"""Programs that run inside the confinement, given to a bare interpreter as text."""
