"""One folder for each platform, and what they share."""
