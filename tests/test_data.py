from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import plotstyle
import qmib
from qmib.cli import main
from qmib.course.fixture import write_fixture
from qmib.course.project import new_project
from qmib.data import FIXTURES
from qmib.worlds import NOISE_SD


def contents(folder):
    return {
        path.name: path.read_bytes()
        for path in folder.iterdir()
        if path.suffix != ".md"
    }


def test_committed_fixture_is_what_the_generator_writes(tmp_path):
    write_fixture(qmib.load_world().seed, tmp_path)
    assert contents(tmp_path) == contents(FIXTURES)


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


@pytest.mark.parametrize("seed", [-1, 1.5, "seven", None])
def test_a_bad_seed_changes_nothing(tmp_path, seed):
    write_fixture(1, tmp_path)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="seed must be a whole number"):
        write_fixture(seed, tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("step", ["write_text", "replace"])
def test_an_interruption_between_the_files_changes_nothing(tmp_path, monkeypatch, step):
    write_fixture(1, tmp_path)
    before, real, calls = contents(tmp_path), getattr(Path, step), []

    def interrupt_the_second(*arguments, **options):
        calls.append(arguments)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return real(*arguments, **options)

    monkeypatch.setattr(Path, step, interrupt_the_second)
    with pytest.raises(KeyboardInterrupt):
        write_fixture(2, tmp_path)
    assert contents(tmp_path) == before


def test_new_refuses_a_folder_that_is_not_empty(tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("mine", encoding="utf-8")
    with pytest.raises(SystemExit):
        main(["new", str(tmp_path)])
    assert "not an empty folder" in capsys.readouterr().err
    assert contents(tmp_path) == {"notes.txt": b"mine"}
    new_project(tmp_path / "book")
    assert contents(tmp_path / "book" / "fixtures") == contents(FIXTURES)


def test_plotstyle():
    assert plotstyle.setup().__name__ == "matplotlib.pyplot"
    frame = pd.DataFrame({"a": [-1e-17, np.nan], "b": [0.5, 0.25], "n": [1, 2]})
    shown = plotstyle.table(frame, {"b": ".0%"}).to_numpy().tolist()
    assert shown == [["0.00", "50%", "1"], ["–", "25%", "2"]]
    assert "<p>&lt;b&gt;$x_1$</p>" in plotstyle.Prose("<b>$x_1$")._repr_html_()
