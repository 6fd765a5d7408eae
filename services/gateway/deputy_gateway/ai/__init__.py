"""`/api/v1/ai/*`: Deputy's own dialect of chat."""
