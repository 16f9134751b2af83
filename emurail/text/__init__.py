"""Playing a world in text: turns of prose and commands, for language models and other programs."""
