"""The instructor's tools: a new copy of the book, and new data for it."""
