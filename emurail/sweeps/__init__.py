"""Parameter sweeps: many runs or trainings, on this machine's cores or on a Dask cluster.

A *condition* is one combination of settings, and a *job* is one condition with one seed. Start reading at `runner`.
"""
