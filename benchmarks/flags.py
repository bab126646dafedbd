"""Do the report's warnings about a selected variable tell noise from signal?"""

from functools import partial

import pandas as pd
from numpy.random import Generator

import qmib

WORLDS = 40


def flags(rows: int, rng: Generator) -> pd.DataFrame:
    world = qmib.draw_world(int(rng.integers(2**31))).fresh(rows)
    analysis = qmib.Analysis(qmib.prepare(world.X.assign(y=world.y), "y"))
    kept = pd.Index(analysis.shortlist)
    return pd.DataFrame(
        {
            "real": (world.kind[kept] == "real").to_numpy(),
            "suspect": analysis.ranking["suspect"][kept].to_numpy(),
            "infrequent": ~kept.isin(analysis.stable),
            "borderline": kept.isin(analysis.borderline),
        }
    )


def run() -> None:
    print("Share of the selected intruders, and of the real variables, with each flag")
    print("| Rows | Suspect | Infrequent | Borderline |")
    for rows in (37, 60, 90, 145, 290):
        table = pd.concat(qmib.replicate(partial(flags, rows), WORLDS, seed=0))
        shares = table.groupby("real").mean()
        print(f"| {rows} |", *(f"{a:.0%}, {b:.0%} |" for a, b in shares.T.to_numpy()))
