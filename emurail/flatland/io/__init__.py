"""Reading and writing Flatland's files, and converting between them and worlds."""
