"""From a file to a DataFrame. ``table.read_table`` takes the steps in turn.

1. ``formats`` gets the cells out of the file; ``labelled`` does so for Stata and SPSS.
2. ``layout`` finds the table among them.
3. ``cells`` decides each column's kind, with ``numerals`` and ``dates`` to read them.
4. ``totals`` drops the rows that only add up the others.
"""
