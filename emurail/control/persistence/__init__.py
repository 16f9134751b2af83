"""What a run writes and reads back: journals, recordings, controllers' states and what they have learnt."""
