"""The reader's own table, from its file to a report. It goes one way through:

1. ``reading`` reads it.
2. ``columns`` recognises each column.
3. ``rows`` chooses the rows.
4. ``predictors`` codes the predictors. (``preparing`` runs steps 2 to 4.)
5. ``analysis`` fits and checks, and ``report`` puts that into words.
"""
