"""What steps the worlds of an environment: compiled code for railways and rescues, and the scheduler for any world."""
