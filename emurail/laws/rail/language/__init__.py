"""What the rail laws add to the file language."""
