"""What a page's hidden cells use to tie its prose to its results."""

from IPython.display import display

# What myst_nb.glue sends. Calling that would make every page import Sphinx.
GLUE = "application/papermill.record/"


def quote(**values: str | int) -> None:
    """Make each value available to the prose as ``{glue:text}`name```.

    A decimal must arrive formatted, so that what is checked is what is printed.
    """
    for name, value in values.items():
        if isinstance(value, float):
            raise TypeError(
                f"Format {name} before quoting it, as in f'{{{name}:.2f}}'."
            )
        text = str(value)
        text = "−" + text[1:] if text.startswith("-") else text
        label = {"scrapbook": {"name": name, "mime_prefix": GLUE}}
        display({f"{GLUE}text/plain": repr(text)}, raw=True, metadata=label)


def claim(holds: bool, sentence: str) -> None:
    """Stop the build unless the results bear out ``sentence``, words from the page."""
    if not holds:
        raise AssertionError(
            f'The results contradict the page, which says: "{sentence}"'
        )
