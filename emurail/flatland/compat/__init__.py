"""Flatland's own classes and functions, such as `RailEnv`, over emurail's rail laws."""
