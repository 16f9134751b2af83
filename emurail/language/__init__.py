"""The file language: parsing, checking, building and writing worlds."""
