"""What workflows remember of a discussion. All of it hangs on the log of its messages, in `thread`."""
