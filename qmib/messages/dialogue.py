"""At a terminal, put each question to the reader, and carry on with their answer."""

import shutil
import sys
import textwrap
from collections.abc import Callable

from qmib.messages.advice import Settings, advise, merged
from qmib.messages.errors import InputError, Question, Value


def asking_in_turn(step: Callable[[Settings], Value], settings: Settings) -> Value:
    """Run ``step`` until it has no question. With nobody there to ask, stop."""
    while True:
        try:
            return step(settings)
        except InputError as error:
            if not (
                error.questions[0].remedies
                and sys.stdin.isatty()
                and sys.stdout.isatty()
            ):
                raise
            # The next question may depend on this answer, so it is found afresh.
            if (answer := _ask(error.questions[0])) is None:
                raise
            settings = merged(settings, answer)


def _ask(question: Question) -> Settings | None:
    """Return the settings for the reader's answer, or None if they stop."""
    width = shutil.get_terminal_size().columns
    print(f"\n{textwrap.fill(question.seen, width)}")
    remedies, columns = list(question.remedies.values()), list(question.choices)
    lines = [f"{name!r}{text}" for name, text in question.choices.items()]
    prompt = "Type their numbers, such as 1 3 4, or 0 for none, or q to stop: "
    if not columns:
        lines = [f"{when}: {advise(**how)}" for when, how in question.remedies.items()]
        prompt = "Type a number, or q to stop: "
    for number, line in enumerate(lines, 1):
        print(textwrap.fill(f"{number:3}. {line}", width, subsequent_indent="     "))
    numbers = {str(place + 1): place for place in range(len(lines))}
    while True:
        try:
            typed = input(prompt).lower().replace(",", " ").split()
        except EOFError:
            return None
        if typed == ["q"]:
            return None
        if columns and typed in (["0"], ["none"]):
            return question.rest
        if typed and set(typed) <= set(numbers):
            if columns:
                return question.leaving_out([columns[numbers[n]] for n in typed])
            if len(typed) == 1:
                return remedies[numbers[typed[0]]]
