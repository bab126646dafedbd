"""Mark what came back, and write the marks, the feedback and the summary."""

import hashlib
from collections import Counter
from itertools import count
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

from qmib.course.coursework.feedback import Result, feedback
from qmib.course.coursework.folder import Folder, file_name
from qmib.course.coursework.returns import collect
from qmib.course.coursework.scoring import PARTS, score, total
from qmib.course.coursework.summary import summary
from qmib.template.handout.files import inert_csv, write_whole
from qmib.template.phrases import joined, listed


def mark(root: Path, returned: Path) -> list[str]:
    """Mark the class in ``root``, and return lines for the user."""
    folder = Folder(root)
    students, weights = folder.students(), folder.weights()
    returns, strays = collect(returned, students)
    results, before = [], folder.first_marked()
    for each, student in students.items():
        answers, status, notes = returns[each].verdict()
        try:
            key = folder.key(each)
        except ValueError as error:
            results.append(Result(student, "no key", [str(error), *notes]))
            continue
        if answers is None:
            results.append(Result(student, status, notes))
            continue
        given = answers.prediction, answers.shortlist, answers.interval
        digest = hashlib.sha256(repr(given).encode()).hexdigest()
        if before.setdefault(each, digest) != digest:
            notes.append(
                "These answers have changed since feedback first showed the truth."
            )
        marks = score(key, answers)
        marks["mark"] = total(marks, weights)
        results.append(Result(student, status, notes, marks, (key, answers)))

    folder.save_first_marked(before)
    (root / "feedback").mkdir(exist_ok=True)
    jobs = (delayed(feedback)(result, weights) for result in results)
    pages = Parallel(-1 if len(results) > 30 else 1, return_as="generator")(jobs)
    for result, page in zip(
        results, tqdm(pages, "Marking", len(results), leave=False), strict=True
    ):
        write_whole(root / "feedback" / f"{file_name(result.student.id)}.html", page)
    write_whole(root / "summary.html", summary(results))
    kept = _replace_marks(root / "marks.csv", _gradebook(results))

    lines = [
        f"{r.student.id} ({r.status}): {' '.join(r.notes)}" for r in results if r.notes
    ]
    if lost := [
        r.student.id for r in results if r.student.id in before and not r.marks
    ]:
        strays.append(
            f"{listed(lost)} had a mark, and now none. Is every return in {returned}?"
        )
    statuses = Counter(result.status for result in results).most_common()
    return [
        *lines,
        *strays,
        f"{joined(f'{number} {status}' for status, number in statuses)}.",
        f"Wrote marks.csv, summary.html and the feedback pages in {root}.",
        *([f"The earlier marks are in {kept}."] if kept else []),
    ]


def _gradebook(results: list[Result]) -> bytes:
    rows = [
        {"id": result.student.id, "name": result.student.name}
        | {part: round(mark, 1) for part, mark in result.marks.items()}
        | {"status": result.status, "note": " ".join(result.notes)}
        for result in results
    ]
    columns = "id", "name", "mark", *PARTS, "status", "note"
    return inert_csv(pd.DataFrame(rows, columns=columns))


def _replace_marks(file: Path, content: bytes) -> Path | None:
    """Keep a copy of marks that differ, as the instructor may have typed in them."""
    copy = None
    if file.exists() and (old := file.read_bytes()) != content:
        copies = (file.with_name(f"marks-earlier-{n}.csv") for n in count(1))
        write_whole(copy := next(c for c in copies if not c.exists()), old)
    write_whole(file, content)
    return copy
