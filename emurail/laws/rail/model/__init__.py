"""A railway's data: its network and grid, its timetable, and the arrays and parts that hold its state."""
