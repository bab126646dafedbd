"""Prepare a table as a reader would who gives each question its first answer."""

from typing import Any

import pandas as pd

import qmib
from qmib.messages.advice import merged


def prepared(table: pd.DataFrame, **settings: Any) -> tuple[qmib.Prepared, bool]:
    """Return the prepared table, and whether anything was asked."""
    try:
        return qmib.prepare(table, **settings), False
    except qmib.InputError as error:
        return qmib.prepare(table, **merged(settings, error.remedy)), True
