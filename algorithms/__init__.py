"""One Processing algorithm a file, and what they share."""
