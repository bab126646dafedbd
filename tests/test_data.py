import pandas as pd
import pytest
import statsmodels.api as sm

import qmib
from qmib.worlds import NOISE_SD


def test_loading_gives_back_the_drawn_world():
    loaded = qmib.load_world()
    drawn = qmib.draw_world(loaded.seed)
    pd.testing.assert_frame_equal(loaded.table, drawn.table, check_exact=True)
    assert loaded.fresh(50).table.equals(drawn.fresh(50).table)


def test_load_is_fresh_and_works_anywhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    qmib.load("angle_c_country").pop("time")
    assert "time" in qmib.load("angle_c_country")
    with pytest.raises(ValueError, match="'angle_c_country', not 'angle'"):
        qmib.load("angle")


@pytest.mark.parametrize("seed", range(12))
def test_every_seed_has_the_same_shape(seed):
    world = qmib.draw_world(seed)
    assert world.table.dropna().shape == (37, 32) and world.X.shape == (37, 29)
    assert (world.country.value_counts() > 1).sum() >= 5
    assert set(world.X["has_ai_strategy"]) == {0, 1}
    counts = {"real": 6, "proxy": 8, "weak": 5, "noise": 10}
    assert world.kind.value_counts().to_dict() == counts
    assert sm.OLS(world.y, world.X.assign(one=1)).fit().rsquared > 0.96


@pytest.mark.parametrize(("setting", "real"), [("sparse", 6), ("dense", 14)])
def test_the_recorded_truth_is_the_truth(setting, real):
    world = qmib.draw_world(1, setting)
    test = world.fresh(20_000)
    assert (world.kind == "real").sum() == real
    assert (test.y - test.true_mean).std() == pytest.approx(NOISE_SD, rel=0.02)
    hidden = test.true_mean - test.X @ world.coefficients
    assert hidden.std() == pytest.approx(1, rel=0.02)
    assert test.X["cloud_use"].corr(test.X["erp_use"]) == pytest.approx(0.95, abs=0.01)
    with_outcome = test.X.corrwith(test.y).abs()
    assert (
        with_outcome[world.kind == "noise"].max()
        < 0.03
        < with_outcome[world.kind == "weak"].min()
    )


def test_a_worlds_error_is_mean_squared_and_its_countries_persist():
    world = qmib.draw_world(0)
    assert world.error(world.y - 3) == pytest.approx(9)
    by_year = [
        qmib.draw_world(seed).table.pivot(index="country", columns="time")["cloud_use"]
        for seed in range(30)
    ]
    assert pd.concat(by_year).corr().loc[2021, 2024] == pytest.approx(0.85, abs=0.04)
