"""Draw the course data afresh, and write them beside their truth."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from qmib.data import COURSE, FIXTURES
from qmib.messages.errors import readers_files
from qmib.worlds import DEFAULT_SEED, NOISE_SD, draw_world


@readers_files()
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
    table = world.table.to_csv(index=False, lineterminator="\n")
    new = {
        folder / f"{COURSE}.csv": table.encode(),
        folder / f"{COURSE}.truth.json": json.dumps(truth, indent=1).encode() + b"\n",
    }
    old = {path: path.read_bytes() for path in new if path.exists()}
    try:
        _replace(new, folder)
    except BaseException:  # a table must never be left beside another table's truth
        _replace(old, folder)
        raise


def _replace(contents: dict[Path, bytes], folder: Path) -> None:
    with TemporaryDirectory(dir=folder) as staging:
        for path, content in contents.items():
            Path(staging, path.name).write_bytes(content)
        for path in contents:
            Path(staging, path.name).replace(path)
