"""Draw the course data afresh, and write them beside their truth."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from qmib.data import COURSE, FIXTURES
from qmib.worlds import DEFAULT_SEED, NOISE_SD, draw_world


def write_fixture(seed: int = DEFAULT_SEED, folder: Path = FIXTURES) -> None:
    """Draw the course fixture from ``seed`` and write it and its truth to ``folder``.

    If anything fails, or the run is interrupted, the old files stay as they were.
    """
    world = draw_world(seed)
    truth = {
        "seed": world.seed,
        "setting": world.setting,
        "noise_sd": NOISE_SD,
        "kind": world.kind.to_dict(),
        "coefficients": world.coefficients.to_dict(),
        "true_mean": world.true_mean.tolist(),
    }
    new = {
        folder / f"{COURSE}.csv": world.table.to_csv(index=False, lineterminator="\n"),
        folder / f"{COURSE}.truth.json": json.dumps(truth, indent=1) + "\n",
    }
    old = {path: path.read_text(encoding="utf-8") for path in new if path.exists()}
    try:
        _replace(new, folder)
    except BaseException:  # a table must never be left beside another table's truth
        _replace(old, folder)
        raise


def _replace(texts: dict[Path, str], folder: Path) -> None:
    with TemporaryDirectory(dir=folder) as staging:
        for path, text in texts.items():
            Path(staging, path.name).write_text(text, encoding="utf-8", newline="\n")
        for path in texts:
            Path(staging, path.name).replace(path)
