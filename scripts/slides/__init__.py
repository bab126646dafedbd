"""Build the lecture decks from `slides/` and the built site. See docs/teaching.md."""
