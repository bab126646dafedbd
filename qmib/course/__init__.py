"""The instructor's tools: a new copy of the book, new data for it, and coursework."""
