"""Reads which tasks a taskflow starts, and what it hands them."""
