"""List every file that this process reads, in the file named by BOOK_READ_LOG.

Python runs a module of this name when it starts. So the list also covers joblib's
workers, which load parts of qmib that the kernel itself may never touch.
"""

import os
import sys
from typing import Any

LOG = os.open(os.environ["BOOK_READ_LOG"], os.O_WRONLY | os.O_APPEND)


def note_reading(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        file, _, flags = arguments
        if not isinstance(file, int) and not flags & os.O_WRONLY:
            os.write(LOG, os.fsencode(os.path.abspath(file)) + b"\0")


sys.addaudithook(note_reading)
