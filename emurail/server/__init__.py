"""A world that runs by the wall clock, and the people who visit it."""
