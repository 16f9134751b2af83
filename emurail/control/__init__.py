"""Controllers, and the running of a world under them."""
