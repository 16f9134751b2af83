"""The world model: parts, perceptions, actions and the scheduler. It knows no train, file or socket."""
