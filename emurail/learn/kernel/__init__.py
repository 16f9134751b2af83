"""The compiled part of `TrainEncoder`: route search, action masks and features."""
