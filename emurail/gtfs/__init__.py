"""Importing a GTFS feed as a railway that is described by lines.

`importer` runs these steps in order:

- `csv_tables` reads the files, and `service_days` chooses the date.
- `trips` reads that day's rail trips, at the `stations` that their stops are merged into.
- `line_inference` finds the lines, with the help of `shapes`.
- `service_grouping` makes services of the trips.
- `capacity_inference` finds the tracks, blocks and platforms that they need.
- `transfers` reads the times for changing trains, and the connections.
- `world_writer` writes the world's text.
"""
