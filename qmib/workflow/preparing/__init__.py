"""From a DataFrame to predictors and an outcome. ``prepare`` takes each step once.

1. ``roles`` checks the columns that the reader named.
2. ``values`` reads every column as numbers or text, and ``outcome`` codes the outcome.
3. ``detecting`` looks for units and periods, whose ``times`` are then put in order.
4. ``screening`` leaves out what cannot predict, ``duplicates`` what adds nothing, and
   ``leakage`` what gives the outcome away. The last two allow for ``rounding``.
5. ``rows`` chooses the rows, and ``sentinels`` finds values that may mean "missing".
6. The ``encoder`` is fitted to those rows, and the result is ``prepared``.

A step that needs the reader's word raises a ``Question``. None reads a column's name.
"""
