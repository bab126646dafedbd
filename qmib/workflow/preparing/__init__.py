"""From a DataFrame to predictors and an outcome. ``table.prepare`` takes the steps.

1. ``dependence`` looks for units and periods that the reader did not name.
2. ``columns`` recognises each column, with ``outcome`` and ``times`` for those roles.
3. ``rows`` chooses the rows.
4. ``predictors`` codes the predictors, without the ``copies`` among them.
"""
