"""Collect each setting's default, from the signatures of the steps that take them."""

import inspect
from collections.abc import Callable
from typing import Any

from qmib.files.reading import read_table
from qmib.workflow.analysis import Analysis
from qmib.workflow.preparing.pipeline import prepare
from qmib.workflow.settings import SETTINGS

STEPS: tuple[Callable[..., Any], ...] = read_table, prepare, Analysis
DEFAULTS = {
    name: None if parameter.default is parameter.empty else parameter.default
    for step in STEPS
    for name, parameter in inspect.signature(step).parameters.items()
    if name in SETTINGS
}
