"""What the report holds, in order, whatever file it is written to."""

import platform
from collections.abc import Iterator
from importlib.metadata import version

from qmib.documents.parts import Part, Text
from qmib.documents.pictures import Picture
from qmib.workflow.repeat_command import command
from qmib.workflow.report import labels, plots, prediction_plots
from qmib.workflow.report.effect_outline import effect_parts
from qmib.workflow.report.numeric_tables import of_variables
from qmib.workflow.report.paragraphs import Paragraphs

LIBRARIES = "qmib", "numpy", "scipy", "pandas", "scikit-learn"
MOST_ROWS = 80  # of coefficients, which is two pages


def compose(report: Paragraphs, output: str) -> Iterator[Part]:
    analysis, data = report.analysis, report.analysis.data
    title = f"What predicts {labels.outcome(analysis)}?"
    if data.effect_of is not None:
        of = labels.called(analysis, data.effect_of)
        title = f"How much does {of} matter for {labels.outcome(analysis)}?"
    source = data.source.path if data.source else ""
    origin = f" of {source.replace(chr(92), '/').rsplit('/')[-1]}" if source else ""
    yield Text("title", title)
    yield Text("subtitle", f"From the {data.rows_read:,} rows{origin}")
    yield from _lines("answer", report.answer())

    if data.effect_of is None:
        yield from _at_a_glance(report)
        yield Text("heading", "The evidence")
        yield from _figures(report)
        yield Text("heading", "The estimates")
        yield from _tables(report)
        yield Text("heading", "Methods")
        yield from _lines("paragraph", report.methods(between="\n"))
    else:
        yield from effect_parts(analysis)
    yield Text("heading", "What went in, what was left out, and why")
    yield from _lines("item", report.data())
    if data.effect_of is not None:
        yield Text("heading", "A different question: what predicts?")
        yield Text("paragraph", report.aside_on_prediction())

    yield Text("heading", "To reproduce this report")
    if not source:
        yield Text(
            "paragraph",
            "The table was made or changed in Python. Save it as FILE, and run:",
        )
    yield Text("code", command(analysis, output))
    versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    yield Text(
        "paragraph", f"It was made with Python {platform.python_version()}, {versions}."
    )


def _lines(role: str, text: str) -> list[Part]:
    return [Text(role, line) for line in text.split("\n") if line]


def _at_a_glance(report: Paragraphs) -> Iterator[Part]:
    """What a manager looks at: how good the predictions are, and what drives them."""
    analysis = report.analysis
    yield Text("heading", "How good are the predictions?")
    if analysis.classification is None:
        changes = " Each was made knowing the periods before it." * bool(
            analysis.history.time_terms.start
        )
        caption = (
            "Each row's outcome, against its prediction by a model that had not seen "
            f"it. A perfect prediction lies on the dashed line.{changes}"
        )
        yield Picture(analysis, prediction_plots.held_out, caption)
    else:
        caption = (
            "What acting on the rows with the highest held-out probabilities would "
            "catch. The point is the top tenth, and the dashed line is picking at "
            "random."
        )
        yield Picture(analysis, prediction_plots.caught, caption)
    if analysis.gain.lower > 0 and (shown := prediction_plots.that_matter(analysis)):
        yield Text("heading", "What drives them?")
        which = "one" if len(shown) == 1 else len(shown)
        caption = (
            "The average prediction if every row had each value of a variable, for "
            f"the {which} that the model relies on most. These are associations, and "
            "not the effects of making a change."
        )
        if analysis.history.time_terms.start or analysis.structure.has_period_effects:
            caption += (
                " Both axes are as modelled: changes, or differences from an average."
            )
        yield Picture(analysis, prediction_plots.shapes, caption)


def _figures(report: Paragraphs) -> Iterator[Part]:
    analysis = report.analysis
    yield from _lines("paragraph", report.validation())
    caption = "The model against forecasts that need no model. A shorter bar is better."
    yield Picture(analysis, plots.errors, caption)
    if analysis.classification is not None:
        caption = (
            "Calibration on held-out rows, in bands from the least likely to the most. "
            "Honest probabilities lie near the dashed line; the bars are two standard "
            "errors."
        )
        yield Picture(analysis, plots.calibration, caption)
    if analysis.shortlist:
        yield Text("paragraph", f"{report.stability()} {report.path()}")
        caption = (
            "How often each variable is chosen from a random half of the data. A "
            "hollow point was not chosen from the whole."
        )
        yield Picture(analysis, plots.frequency, caption)
    caption = (
        "Cross-validated error as the penalty is relaxed, with one standard error "
        "either way."
    )
    yield Picture(analysis, plots.validation, caption)
    caption = (
        "The coefficients as the penalty is relaxed. The upright line is the "
        "predictions' λ."
    )
    yield Picture(analysis, plots.path, caption)


def _tables(report: Paragraphs) -> Iterator[Part]:
    analysis, share = report.analysis, "{:.0%}".format
    yield Text("paragraph", report.selection())
    if analysis.fit.selected:
        caption = (
            "The penalised coefficients, for one unit and for one standard deviation "
            "of each variable. They are shrunk towards zero, and are not effects."
        )
        if analysis.fit.curves or analysis.fit.interactions:
            caption += (
                " Beside a curve or an interaction, they are only the overall trend."
            )
        if analysis.suspects is not None and analysis.penalty != "ridge":
            caption += " A suspect entered early, but ranks low in the full model."
        formats = {"frequency": share}
        if len(table := report.coefficients()) > MOST_ROWS:
            caption += f" These are the first {MOST_ROWS} of {len(table):,}."
        yield of_variables(analysis, caption, table.head(MOST_ROWS), formats)
    if not isinstance(analysis.split, str):
        caption = (
            "Least squares on one half of the data, for the variables that the other "
            "half chose."
        )
        caption += " These are differences in probability." if analysis.data.yes else ""
        yield of_variables(analysis, caption, analysis.split, {})
