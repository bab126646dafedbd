"""Every setting of the template, for the command line and for a notebook's cell."""

import inspect
import shlex
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from qmib.checks import as_list
from qmib.files.reading import read_table
from qmib.messages.advice import advising, as_flags
from qmib.messages.errors import InputError
from qmib.workflow.analysis import Analysis
from qmib.workflow.preparing.prepare import prepare
from qmib.workflow.report.report import Report


class Setting(NamedTuple):
    """The type of a setting's value, or of each if it takes ``several``."""

    kind: type
    help: str
    several: bool = False


SECTIONS: dict[str, dict[str, Setting]] = {
    "The question": {
        "outcome": Setting(str, "the column to explain: a number, or yes and no"),
        "effect_of": Setting(str, "the one variable whose effect you want"),
    },
    "The columns": {
        "leave_out": Setting(str, "columns that must not be predictors", True),
        "keep": Setting(str, "controls that must stay in", True),
        "categories": Setting(str, "columns whose numbers are only codes", True),
        "group": Setting(str, "the column of firms, people or other units"),
        "time": Setting(str, "the column that orders the rows"),
        "lags": Setting(int, "with a time, how many earlier periods to offer"),
        "fill_gaps": Setting(bool, "keep the rows that have gaps"),
        "as_is": Setting(str, "columns with no units, periods or codes to find", True),
    },
    "The method": {
        "penalty": Setting(str, "lasso, ridge or elastic_net"),
        "alpha": Setting(float, "the elastic net's mixture, from 0 to 1"),
        "rule": Setting(str, "1se for a short list, or min for the lowest error"),
        "seed": Setting(int, "decides the folds and the split"),
    },
    "The file, if a message asks": {
        "sheet": Setting(str, "the Excel sheet"),
        "sep": Setting(str, "the character between columns, or tab"),
        "decimal": Setting(str, "the decimal mark: a point or a comma"),
        "encoding": Setting(str, "the text's encoding, such as cp1250"),
        "header_row": Setting(int, "the row with the names, counted from 1"),
        "skip_rows": Setting(int, "rows to ignore", True),
        "missing": Setting(str, "further marks for a missing value", True),
        "pad_rows": Setting(bool, "rows that stop short end in missing values"),
        "value_labels": Setting(bool, "use Stata's and SPSS's labels for their codes"),
        "totals": Setting(bool, "look for rows that only summarise the others"),
        "day_first": Setting(bool, "01/02/2024 is in February"),
    },
}
SETTINGS = {
    name: each for section in SECTIONS.values() for name, each in section.items()
}
STEPS: tuple[Callable[..., Any], ...] = read_table, prepare, Analysis
DEFAULTS = {
    name: None if parameter.default is parameter.empty else parameter.default
    for step in STEPS
    for name, parameter in inspect.signature(step).parameters.items()
    if name in SETTINGS
}


def make_report(file: Any, settings: Mapping[str, Any], style: str) -> Report:
    """Do all the work now, so that any error comes at once, in the reader's terms."""
    given = {
        name: _checked(name, value)
        for name, value in settings.items()
        if value is not None
    }
    if "outcome" not in given:
        raise InputError("Name the outcome: the column that is to be explained.")
    result = file
    with advising(style, **given):
        for step in STEPS:
            own = inspect.signature(step).parameters
            result = step(
                result, **{name: given[name] for name in given if name in own}
            )
        report = Report(result)
        report.methods()
    return report


def report_from(variables: Mapping[str, Any]) -> Report:
    """Make a report from a notebook's settings, as in ``report_from(globals())``.

    They are ``FILE``, and any argument of :func:`read_table`, :func:`prepare` or
    :class:`Analysis` in capitals. A message gives its advice in that form too.
    """
    if not variables.get("FILE"):
        raise InputError('Name the file, as in FILE = "my table.csv".')
    settings = {name: variables.get(name.upper()) for name in SETTINGS}
    return make_report(variables["FILE"], settings, "cell")


def _checked(name: str, value: Any) -> Any:
    setting = SETTINGS[name]
    if setting.kind is str:  # a column may be named 2015
        value = [str(each) for each in as_list(value)]
        return value if setting.several or len(value) > 1 else next(iter(value), None)
    kinds = int | float if setting.kind is float else setting.kind
    if not all(
        isinstance(each, kinds)
        for each in (as_list(value) if setting.several else [value])
    ):
        wanted = {bool: "True or False", int: "a whole number", float: "a number"}
        raise InputError(f"{name} must be {wanted[setting.kind]}, not {value!r}.")
    return value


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
