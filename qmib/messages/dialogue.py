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
    width = shutil.get_terminal_size().columns
    choices = {str(n): how for n, how in enumerate(question.remedies.values(), 1)}
    print(f"\n{textwrap.fill(question.seen, width)}")
    for number, when in zip(choices, question.remedies, strict=True):
        print(f"  {number}. {when}: {advise(**choices[number])}")
    while True:
        try:
            typed = input("Type a number, or q to stop: ").strip()
        except EOFError:
            return None
        if typed in choices or typed.lower() == "q":
            return choices.get(typed)
