"""Random railways: cities, the lines between them, and trains with timetables that can be kept."""
