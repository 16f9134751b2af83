"""What a running railway does around the kernel's tick: commands, orders, faults, deadlocks and metrics."""
