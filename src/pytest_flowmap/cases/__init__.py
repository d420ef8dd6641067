"""Case files, read into tests."""
