"""New rows are coded exactly as the fitted rows were."""

import numpy as np
import pandas as pd
import pytest

import qmib
from benchmarks.tables import cross_section, panel, series


@pytest.fixture(scope="module")
def fitted():
    table, _ = cross_section(np.random.default_rng(0), 1, p=4)
    table["y"] += 3 * (table["sector"] == "B")
    table["size"] = np.tile([1, 2, 3, 4], 25)
    table["y"] += 2 * (table["size"] == 2)
    return table, qmib.Analysis(qmib.prepare(table, "y", categories=["size"]))


@pytest.mark.parametrize("count", [0, 1, 7])
def test_any_number_of_rows_in_any_column_order(fitted, count):
    table, analysis = fitted
    new = (
        table.drop(columns="y")
        .iloc[:count, ::-1]
        .astype({"size": float})
        .assign(extra="?")
    )
    expected = analysis.fit.predict(analysis.data.X)[:count]
    np.testing.assert_allclose(analysis.predict(new), expected)


def test_a_gap_or_a_new_level_gets_the_average(fitted):
    table, analysis = fitted
    row = table[:1]
    copies = table.assign(**row.drop(columns=["x0", "sector"]).iloc[0])
    average = analysis.predict(copies).mean()
    for level in ("Z", None):
        assert analysis.predict(row.assign(x0=np.nan, sector=level))[
            0
        ] == pytest.approx(average)


def test_what_cannot_be_predicted_is_named(fitted):
    table, analysis = fitted
    with pytest.raises(
        ValueError, match="needs 'x0' and 'sector', which the new rows lack"
    ):
        analysis.predict(table.drop(columns=["x0", "sector"]))
    with pytest.raises(ValueError, match="'x0' held numbers.*row 1 has 'high'"):
        analysis.predict(table.assign(x0="high"))


def test_a_series_is_carried_forward_in_its_own_units():
    table, settings = series(np.random.default_rng(0), 10)
    table["month"] = pd.period_range("2001-01", periods=100, freq="M").astype(str)
    analysis = qmib.Analysis(qmib.prepare(table[:90], "y", **settings), rule="min")
    future = table[90:][::-1]
    predicted = analysis.predict(future.drop(columns="y"))
    assert predicted.equals(analysis.predict(future))
    error, naive = (
        (future["y"] - guess).abs().mean() for guess in (predicted, table["y"][89])
    )
    assert error < naive / 3
    with pytest.raises(ValueError, match="needs 'month'"):
        analysis.predict(future.drop(columns="month"))


def test_a_panel_knows_its_firms_and_treats_a_new_one_as_average():
    table, settings = panel(np.random.default_rng(0), 2)
    table["y"] += 5.0 * table["firm"]
    past, future = table[table["year"] < 2008], table[table["year"] == 2008]
    analysis = qmib.Analysis(qmib.prepare(past, "y", **settings))
    assert (future["y"] - analysis.predict(future)).std() < 2
    strangers = analysis.predict(future.assign(firm=future["firm"] + 100))
    assert strangers.mean() == pytest.approx(analysis.predict(future).mean())
    assert strangers.std() < 5


def test_periods_that_are_skipped_still_drift_and_the_first_is_near_the_second():
    table, settings = series(np.random.default_rng(0), 1, drift=5)
    analysis = qmib.Analysis(qmib.prepare(table[:90], "y", **settings))
    assert analysis.predict(table[99:])[99] == pytest.approx(
        analysis.predict(table[90:])[99], abs=1
    )
    assert analysis.predict(table[:1])[0] == pytest.approx(table["y"][0], abs=5)


def test_a_probability_follows_its_period():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"year": np.repeat([2001, 2002, 2003], 200), "x": rng.random(600)}
    )
    table["y"] = rng.random(600) < np.repeat([0.1, 0.5, 0.8], 200)
    predicted = qmib.Analysis(qmib.prepare(table, "y", time="year")).predict(table)
    rates = table.assign(predicted=predicted).groupby("year").mean()
    np.testing.assert_allclose(rates["predicted"], rates["y"], atol=0.01)


def test_a_yes_is_a_yes_in_any_capitals():
    table, _ = cross_section(np.random.default_rng(0), 0, p=2)
    table["member"] = ["Yes", "yes", "No", "no"] * 25
    table["y"] += np.tile([9, 9, 0, 0], 25)
    analysis = qmib.Analysis(qmib.prepare(table, "y", effect_of="member"))
    np.testing.assert_allclose(
        analysis.predict(table), analysis.fit.predict(analysis.data.X)
    )
