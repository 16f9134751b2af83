"""DISPLIB, a library of train dispatching problems: importing a problem, and writing what a run did as a solution."""
