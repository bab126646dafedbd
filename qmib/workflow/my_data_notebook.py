"""A short notebook for the reader's own table, and the two commands that it uses.

The report is the output of the settings cell itself. So it is cleared whenever that
cell runs, even into a syntax error, and any message appears just below the settings.
"""

from pathlib import Path
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, line_magic, magics_class
from IPython.display import display

from plotstyle import Prose
from qmib.documents.as_notebook import as_notebook
from qmib.files.writing import write_whole
from qmib.messages.errors import InputError
from qmib.workflow.file_to_report import report_from
from qmib.workflow.repeat_command import DEFAULTS, command
from qmib.workflow.report.report import Report
from qmib.workflow.settings import SECTIONS
from qmib.workflow.settings_cell import read_settings, where_to_change

INTRODUCTION = """\
# A report on your own table

Put your file beside this notebook. In the settings below, give its name and your
outcome's, and choose **Run > Run All Cells**. Names go in quotation marks, and several
go in square brackets: `["age", "sex"]`.

Decide the settings before you see the results. Trying them until the answer pleases
you is selection too, and the report cannot allow for it."""
SAVING = """\
Save the report as `.html`, or as `.docx` for Word. To predict the rows of another file,
run `report.save_predictions("new rows.csv", "predictions.csv")`."""


def starter() -> str:
    """Return the notebook, set to the course data so that it runs as it is."""
    lines = ["%%report", 'FILE = EXAMPLE  # or "my table.csv", .xlsx, .dta or .sav']
    for section, settings in SECTIONS.items():
        lines += ["", f"# {section}"]
        for name, setting in settings.items():
            value = "ai_use_any" if name == "outcome" else DEFAULTS[name]
            is_list = setting.several and name != "controls"  # [] would say none
            written = repr([] if is_list else value).replace("'", '"')
            lines.append(f"{name.upper()} = {written}  # {setting.help}")
    return as_notebook(
        ("markdown", INTRODUCTION),
        ("code", "%reload_ext qmib"),
        ("code", "\n".join(lines)),
        ("markdown", SAVING),
        ("code", "%save_report report.html"),
    )


def write_starter(path: Path) -> None:
    if path.suffix != ".ipynb" or path.exists():
        raise InputError(f"{path} must be a new file, with a name that ends in .ipynb.")
    write_whole(path, starter().encode())


@magics_class
class ReportCommands(Magics):
    receipt: Any = None  # what the saving cell shows

    @cell_magic
    def report(self, line: str, cell: str) -> None:
        """Make and show a report from the settings in this cell, and no others."""
        variables = self.shell.user_ns  # type: ignore[union-attr]
        variables.pop("report", None)
        if self.receipt:
            self.receipt.update(Prose("The settings ran again. Run this cell to save."))
        try:
            variables["report"] = report_from(read_settings(cell))
        except InputError as error:
            # This kind of error is shown without a traceback.
            raise UsageError(f"{error}{where_to_change(str(error), cell)}") from None
        display(variables["report"])

    @line_magic
    def save_report(self, line: str) -> None:
        """Save the report that the settings cell shows, under the name given."""
        report = self.shell.user_ns.get("report")  # type: ignore[union-attr]
        if not isinstance(report, Report):
            raise UsageError("There is no report to save. Run the settings first.")
        try:
            report.save(name := line.strip().strip("\"'"))
        except InputError as error:
            raise UsageError(error) from None
        receipt = Prose(f"Saved {name}, as from: {command(report.analysis, name)}")
        self.receipt = display(receipt, display_id=True)


def load_ipython_extension(shell: Any) -> None:
    """Add ``%%report`` and ``%save_report`` to a notebook, on ``%load_ext qmib``."""
    shell.register_magics(ReportCommands)
