"""What a run writes and reads back: saves, journals, recordings, and controllers' states and learning."""
