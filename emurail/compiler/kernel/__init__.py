"""The virtual machine that runs compiled worlds. Numba compiles it once, and it serves every world."""
