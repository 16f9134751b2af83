"""Giving a railway its passengers: from a CSV file, or from a model where nothing has been measured.

- `csv_import` reads a file, with the help of `csv_columns`, `station_names`, `times` and `counts`.
- `gravity_model` estimates flows from the timetable.
- `world_files` writes either's rows as `DEMAND` tables, and adds those to a world.
"""
