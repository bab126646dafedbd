"""What files write for a missing value."""

import re

MISSING = re.compile(
    r"|\.{1,3}|…|\.[a-z]|:(?: ?[a-z]{1,3})?"  # as Stata and Eurostat write them
    r"|[nN][/.][aA]\.?|NaN|nan|<NA>|NULL|null|#N/A|#(?:DIV/[09]|[A-Z]+)[!?]"
)
# Among words these may mean something: NA is also Namibia.
MISSING_AMONG_NUMBERS = re.compile(rf"{MISSING.pattern}|NA|na|None")
