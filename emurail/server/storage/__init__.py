"""A served world on disk: its saves and journals, and starting or recovering from them."""
