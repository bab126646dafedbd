"""From a prepared table to results. ``analysis.Analysis`` computes each when asked.

1. ``sample`` puts the rows in a fixed order and says how they depend on each other.
2. ``dynamics`` and ``past`` turn levels into changes and lags, where time calls for it.
3. ``folds`` and ``tuning`` choose λ, and predict each row without having seen it.
4. ``gain`` and ``classification`` score those predictions.
5. ``effect`` estimates one variable's effect, and ``new_rows`` predicts.
"""
