"""The report as one file that can be handed in.

``document`` lists its parts, with figures from ``pictures``, and ``as_html`` and
``as_word`` lay those out. ``predictions`` is the table for new rows. ``saving`` writes
them, by way of ``files``.
"""
