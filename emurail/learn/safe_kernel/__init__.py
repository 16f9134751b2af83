"""The compiled part of `SafeTrainEncoder`: timed route search, the deadlock test that masks choices, and features."""
