"""From a file to a DataFrame. ``reading.read_table`` takes the steps in turn.

1. ``formats``, ``workbooks`` and ``stata_spss`` get the cells out of the file.
2. ``layout`` finds the table among them, and ``headers`` names its columns.
3. ``cells`` decides each column's kind, with ``numerals`` and ``dates`` to read them.
4. ``totals`` drops the rows that only add up the others; ``value_labels`` names codes.
5. ``source`` records the decisions, with a ``notation`` to read each column's new rows.
"""
