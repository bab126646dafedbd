"""Ordinary mistakes in my-data.ipynb. Following each message gives a report."""

import json
import re
from types import SimpleNamespace

import pandas as pd
import pytest
from IPython.core.error import UsageError

import qmib
from qmib.workflow import my_data_notebook

CELL = "".join(json.loads(my_data_notebook.starter())["cells"][2]["source"])


def changed(cell, line):
    name = line.split(" =")[0]
    cell, count = re.subn(rf"^{name} =.*", lambda _: line, cell, count=1, flags=re.M)
    return cell if count else f"{line}\n{cell}"


def follow(message, cell):
    """Do what the message says, as a reader who does no thinking would."""
    line = re.search(r"line (?:above )?that starts `(\w+) =`", message)
    if twice := re.match(r"(\w+) is set on 2 lines", message):
        before, _, after = cell.rpartition(f"\n{twice[1]} =")
        return before + after[after.index("\n") :]
    if wrong := re.match(r"There is no setting (\w+)", message):
        stray = re.search(rf"^{wrong[1]} =(.*)\n", cell, re.M)
        return changed(cell.replace(stray[0], ""), f"{line[1]} ={stray[1]}")
    if advice := re.search(r"`(\w+) = [^`]+`", message):
        assert advice[1] == line[1]
        return changed(cell, advice[0].strip("`"))
    value = re.search(r"(?:Did you mean|as in|must be one of) ('.*?'|\[.*?\])", message)
    return changed(cell, f"{line[1]} = {value[1]}")


@pytest.mark.parametrize(
    "mistake",
    [
        "FILE = pay.csv",
        'FILE = "pay"',
        'FILE = "two.xlsx"',
        'OUTCOME = "Wage"',
        "OUTCOME = “wage”",
        'OUTCOME = "wage',
        "LEAVE_OUT = [bmi, s1]",
        'LEAVE_OUT = "bmi, s1"',
        "FILL_GAPS = true",
        "TIME = none",
        'PENALTY = "elastic net"',
        'GROUP = "sex"',
        "SEED = 007",
        'keep = ["age"]',
        "pasted",
    ],
)
def test_following_the_message(mistake, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(my_data_notebook, "display", lambda *_: None)
    X, y = qmib.diabetes()
    table = X[["age", "sex", "bmi", "s1"]].assign(wage=y).head(50)
    table.to_csv("pay.csv", index=False)
    with pd.ExcelWriter("two.xlsx") as book:
        for name in "ab":
            table.to_excel(book, sheet_name=name, index=False)
    cell = changed(
        changed(CELL.split("\n", 1)[1], 'FILE = "pay.csv"'), 'OUTCOME = "wage"'
    )
    cell = f'KEEP = ["age"]\n{cell}' if mistake == "pasted" else changed(cell, mistake)

    shell = SimpleNamespace(user_ns={})
    commands = my_data_notebook.ReportCommands()
    commands.shell = shell
    with pytest.raises(UsageError) as raised:
        commands.report("", cell)
    commands.report("", follow(str(raised.value), cell))
    assert "wage" in shell.user_ns["report"].answer()
