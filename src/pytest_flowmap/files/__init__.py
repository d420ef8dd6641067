"""Reading and writing files, within limits."""
