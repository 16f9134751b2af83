"""Importing a GTFS feed as a railway that is described by lines.

The steps, in order: `tables` reads the files; `service_days` chooses the date; `trips` reads that day's rail trips, at
the `stations` that their stops are merged into; `lines` infers the lines, with the help of `shapes`; `services` groups
the trips; `capacity` infers tracks, blocks and platforms; and `importer` runs them all and writes the world's text.
"""
