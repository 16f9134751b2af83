"""The rail laws: track, trains, timetables and breakdowns, under the rules of flatland-rl 4.3.0."""
