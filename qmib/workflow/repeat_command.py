"""Write the command that a report prints, to make it again."""

import shlex

from qmib.checks import as_list
from qmib.messages.advice import as_flags
from qmib.workflow.analysis import Analysis
from qmib.workflow.defaults import DEFAULTS


def command(analysis: Analysis, output: str) -> str:
    """Write the command that makes this report again."""
    source = analysis.data.source
    read = source.options if source and source.path else {}
    used = read | analysis.data.settings | vars(analysis)
    words = [
        "qmib report",
        shlex.quote(source.path if source and source.path else "FILE"),
    ]
    for name, default in DEFAULTS.items():
        if as_list(value := used.get(name, default)) != as_list(default):
            words.append(as_flags(name, value))
    return " ".join([*words, as_flags("output", output)])
