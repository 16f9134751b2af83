"""The railway's rules of movement, compiled with Numba. They work on plain arrays, which `records` lays out."""
