"""The five kinds of table. Each owns its folds, its rivals and its standard errors.

``cross_section`` is the plainest, and each of the others changes what it must. Those
with periods share ``forward_folds``. A sixth kind is a new file here, and a line in
``structure_of``.
"""
