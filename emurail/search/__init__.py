"""Written worlds as problems for search algorithms."""
