"""Find units and periods that the reader did not name, by arithmetic alone.

Rows that share a firm or a year are not separate evidence, and to treat them as if they
were is the commonest way to find what is not there. ``units_and_periods`` lists the
``axes`` that could be time. It looks for a ``grid``, then for an ``unnamed_series``,
and then for ``clusters``.
"""
