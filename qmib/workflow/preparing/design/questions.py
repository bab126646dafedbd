"""Offer what the search finds as ``group`` and ``time``, in one question."""

import re
from collections.abc import Hashable

import pandas as pd

from qmib.messages.advice import Settings
from qmib.messages.errors import InputError, Question
from qmib.messages.phrases import listed
from qmib.workflow.preparing.column_readers import Columns
from qmib.workflow.preparing.design.axes import Axis, find_axes
from qmib.workflow.preparing.design.search import Design, search
from qmib.workflow.preparing.roles import Roles

# A name may order the answers to a question, and does nothing else.
LABEL_NAME = re.compile(r"(?i:(^|[\W_])id$|^(index|row|obs|rank|unnamed))|[a-z]I[dD]$")


def check_design(
    columns: Columns, y: pd.Series, roles: Roles, times: pd.Series | None
) -> None:
    """Ask if the table suggests more than was stated. Any answer settles the design."""
    columns = {name: column[y.notna()] for name, column in columns.items()}
    closed = {roles.group, *roles.wanted, *roles.categories} - set(roles.time)
    axes = find_axes({n: column for n, column in columns.items() if n not in closed})
    stated = Design(roles.group, None)
    if times is not None:  # then the only other times are finer parts of it
        stated = Design(roles.group, own := Axis.of(roles.time, times[y.notna()]))
        axes = [own, *(axis for axis in axes if axis.names[:-1] == roles.time)]
    found = search(columns, y.dropna(), roles, axes, stated)

    # Each of these is now what was found and has not been settled, or else nothing.
    group = None if found.group in (roles.group, *roles.as_is) else found.group
    time = [n for n in (found.time.names if found.time else []) if n not in roles.time]
    time = [] if set(time) & set(roles.as_is) else time
    if group is None and not time:
        return
    seen, remedies = _answers(columns, roles, found, group, time)
    new = time if group is None else [group, *time]
    ordinary = "is an ordinary column" if len(new) == 1 else "are ordinary columns"
    if group is None or not (time and found.time and found.time.has_one_row_each):
        remedies[f"If {listed(new)} {ordinary}, like any other"] = {"as_is": new}
    if time and group is not None and any(a.names == [*time, group] for a in axes):
        whole = {f"If {group!r} is a part of the year": {"time": f"{time[0]}+{group}"}}
        in_order = columns[time[0]].is_monotonic_increasing
        remedies = whole | remedies if in_order else remedies | whole
    raise InputError(Question(f"What is a row? {seen}", remedies))


def _answers(
    columns: Columns, roles: Roles, found: Design, group: Hashable, time: list[Hashable]
) -> tuple[str, dict[str, Settings]]:
    """Say what was seen, and give the settings for each design that it could mean."""
    as_group: Settings = {} if group is None else {"group": group}
    as_time: Settings = {}
    if time and found.time:
        names = found.time.names
        as_time["time"] = "+".join(map(str, names)) if names[1:] else names[0]
    is_counter = bool(time and found.time and found.time.has_one_row_each)
    numbering: Settings = {"group": time[0]} if is_counter else {}
    unit, is_effect = found.group, roles.effect_of is not None
    seen, remedies = [], {}

    is_panel = unit is not None and unit not in roles.as_is and not is_counter
    if is_panel and found.time:
        seen.append(
            f"This looks like a panel: {columns[unit].nunique():,} values of {unit!r} "
            f"recur across {found.time.size:,} values of {listed(found.time.names)}."
        )
        aim = "" if is_effect else ", and you want to predict its next period"
        remedies[f"If each {unit!r} is followed over time{aim}"] = as_group | as_time
    elif group is not None and not found.sets_treatment:
        seen.append(
            f"Rows that share one of the {columns[group].nunique():,} values of "
            f"{group!r} have similar outcomes."
        )
    if group is not None and (time or not found.time):
        aim = "" if is_effect else ", and you want to predict for new ones"
        when = f"If {group!r} names people, firms, places or other such units{aim}"
        if time and not is_counter:
            when = f"{when}, with {listed(time)} as an ordinary column"
            as_group = as_group | {"as_is": time}
        remedies[when] = as_group
    if group is not None and found.sets_treatment:
        seen.append(
            f"All rows with the same {group!r} have the same {roles.effect_of!r}"
            + (" in any one period." if is_panel and found.time else ".")
        )
        if group not in roles.leave_out and not (is_panel and found.time):
            when = f"If {group!r} only restates {roles.effect_of!r}"
            remedies[when] = {"leave_out": [group], **numbering}
    if time and not is_panel:
        seen.append(f"Rows that are close in {listed(time)} have similar outcomes.")
        ways = {f"If {listed(time)} tells the time": as_time}
        if is_counter:
            when = f"If {time[0]!r} only numbers the rows, and each is a separate case"
            ways[when] = numbering if group is None else numbering | {"as_is": [group]}
        is_name = is_counter and LABEL_NAME.search(str(time[0]))
        remedies = (
            remedies | dict(reversed(ways.items())) if is_name else ways | remedies
        )
    seen.append("Rows that belong together are not separate evidence.")
    return " ".join(seen), remedies
