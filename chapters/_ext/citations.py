"""Author-year citations in round brackets, and a reference list without labels."""

from dataclasses import dataclass, field
from typing import Any

from pybtex.plugin import register_plugin
from pybtex.style.formatting.plain import Style
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinxcontrib.bibtex import plugin
from sphinxcontrib.bibtex.style.referencing import BracketStyle
from sphinxcontrib.bibtex.style.referencing.author_year import AuthorYearReferenceStyle


def round_brackets() -> BracketStyle:
    return BracketStyle(left="(", right=")", sep="; ", sep2="; ", last_sep="; ")


@dataclass
class RoundReferences(AuthorYearReferenceStyle):
    bracket_parenthetical: BracketStyle = field(default_factory=round_brackets)
    bracket_textual: BracketStyle = field(default_factory=round_brackets)


class SurnameFirst(Style):
    default_name_style = "lastfirst"

    def __init__(self, **options: Any) -> None:
        super().__init__(**options | {"abbreviate_names": True})


def configure(app: Sphinx, config: Config) -> None:
    config.bibtex_reference_style = "round"
    config.bibtex_default_style = "surname_first"


def setup(app: Sphinx) -> None:
    plugin.register_plugin(
        "sphinxcontrib.bibtex.style.referencing", "round", RoundReferences
    )
    register_plugin("pybtex.style.formatting", "surname_first", SurnameFirst)
    app.connect("config-inited", configure)
