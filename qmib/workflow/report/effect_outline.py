"""What a report on one effect holds, in the order that an examiner asks for it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from qmib.documents.parts import Part, Table, Text
from qmib.documents.pictures import Picture
from qmib.workflow.analysis import Analysis
from qmib.workflow.effect.study import EVERY, SELECTED
from qmib.workflow.report import effect_methods, effect_plots, effect_sentences, labels
from qmib.workflow.report.numeric_tables import aligned, of_variables

MOST_ROWS = 40  # of descriptive statistics, which is a page


def effect_parts(analysis: Analysis) -> Iterator[Part]:
    study = analysis.study
    yield Text("heading", "This is a cause only if")
    yield from (Text("item", line) for line in effect_sentences.conditions(analysis))

    yield Text("heading", "The rows")
    yield _descriptives(analysis)
    if study.overlap:
        yield Text("paragraph", effect_sentences.overlap(analysis))
        caption = (
            "The overlap of treated and untreated rows. Where only one arm has rows, "
            "the model has nothing to compare them with."
        )
        yield Picture(analysis, effect_plots.overlap, caption)

    yield Text("heading", "The estimates")
    text = (
        "The answer is the row with the selected controls. That was decided "
        "beforehand, so the other rows are no menu: they show how much the controls "
        "matter."
    )
    if EVERY not in study.specifications.index:
        text += " These rows cannot support all the controls at once."
    yield Text("paragraph", text)
    yield _specifications(analysis)
    caption = (
        "The same estimates, with their 95% intervals. The solid point is the answer, "
        "and the dashed line is no effect."
    )
    yield Picture(analysis, effect_plots.specifications, caption)
    if study.adoption:
        yield Text("heading", "Before and after the start")
        caption = (
            "Event study, with 95% intervals: the gap between the outcome and what the "
            "untreated rows predict. Hollow points come before the start, and should "
            "show no trend. They are among the fitted rows, which pulls them towards "
            "zero."
        )
        yield Picture(analysis, effect_plots.event_study, caption)
        yield Text("paragraph", effect_sentences.placebo(analysis))

    yield Text("heading", "How strong would a hidden confounder have to be?")
    yield Text("paragraph", effect_sentences.sensitivity(analysis))
    yield _sensitivity(analysis)

    yield Text("heading", "Methods")
    methods = effect_methods.paragraphs(analysis)
    yield from (Text("paragraph", each) for each in methods)
    yield Text("heading", "References")
    for reference in effect_methods.references(" ".join(methods)):
        yield Text("reference", reference)


def _descriptives(analysis: Analysis) -> Table:
    study, arms = analysis.study, labels.arms(analysis)
    table, of = study.descriptives, labels.called(analysis, study.of)
    caption = f"Descriptive statistics of the {study.used.sum():,} rows used. "
    if arms:
        caption += (
            f"The arms are the two values of {of}. The standardised difference is the "
            "gap in means, over the arms' pooled standard deviation. In a control, one "
            "beyond 0.25 is large."
        )
        off, on = labels.arm_names(analysis)
        headings = [
            f"mean, {on}",
            "s.d.",
            f"mean, {off}",
            "s.d. ",
            "standardised difference",
        ]
        table = table.set_axis(headings, axis=1)
    else:
        caption += f"The last column is the correlation with {of}."
        table = table.set_axis(
            ["mean", "s.d.", "minimum", "maximum", "correlation"], axis=1
        )
    if analysis.data.levels or analysis.data.yes:
        caption += " For a category, the mean is the share of rows."
    if len(table) > MOST_ROWS:
        caption += (
            f" These are the outcome and the {MOST_ROWS - 1} most related to {of}, of "
            f"{len(table) - 1:,}."
        )
        size = np.r_[np.inf, table.iloc[1:, -1].abs().fillna(0)]
        table = table.iloc[np.sort(np.argsort(-size, kind="stable")[:MOST_ROWS])]
    written = of_variables(analysis, caption, table, {})
    for cells, (*own, last) in zip(written.rows[1:], table.to_numpy(), strict=True):
        form = aligned(pd.Series(own[1:2]))  # each row has its own units
        cells[written.words :] = [*map(form, own), aligned(pd.Series([1]))(last)]
    if arms:
        treated = study.values[study.used] == study.values.max()
        counts = [f"{treated.sum():,}", "", f"{(~treated).sum():,}", "", ""]
        written.rows.insert(1, ["Rows", *[""] * (written.words - 1), *counts])
    return written


def _specifications(analysis: Analysis) -> Table:
    table = analysis.study.specifications
    numbers = table.drop(columns="rows") * labels.scale(analysis)
    form = aligned(numbers.loc[SELECTED, ["se"]])
    rows = [["Controls", "estimate", "standard error", "95% interval", "rows"]]
    for name, (estimate, se, lower, upper) in numbers.map(form).iterrows():
        label = name.capitalize() + " (the answer)" * (name == SELECTED)
        rows.append(
            [label, estimate, se, f"{lower} to {upper}", f"{table['rows'][name]:,}"]
        )
    unit = labels.unit(analysis)
    caption = (
        f"The effect of {labels.called(analysis, analysis.study.of)} on "
        f"{labels.outcome(analysis)}{f', in {unit},' * bool(unit)} under each "
        "specification."
    )
    if np.ptp(analysis.study.values) != 1 or not labels.arms(analysis):
        caption += " It is for one unit of the variable."
    if analysis.study.fixed_effects:
        caption += " Every one has the fixed effects."
    if analysis.study.effect.curves and EVERY in table.index:
        caption += " The row with all the controls has the selected curves too."
    return Table(caption, rows)


def _sensitivity(analysis: Analysis) -> Table:
    found = analysis.study.sensitivity
    rows = [
        ["Confounder", "with the variable", "with the outcome"],
        [
            "Unmeasured, and just enough to explain it away",
            *[effect_sentences.share(found.needed)] * 2,
        ],
    ]
    if found.strongest is not None:
        name = labels.called(analysis, found.strongest, quoted=False)
        shares = map(effect_sentences.share, (found.with_variable, found.with_outcome))
        rows.append([f"The strongest measured: {name}", *shares])
    return Table("The strength of confounders, as partial R².", rows)
