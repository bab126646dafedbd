"""How the rows depend on each other, and so what is modelled and what is evidence.

- ``kinds`` has the five kinds of table, and ``structure_of`` picks one.
- ``history`` turns prepared rows, or new ones, into a ``model_frame``. For that it
  takes out ``fixed_effects``, looks up ``lags``, and adds the ``time_terms``.
"""
