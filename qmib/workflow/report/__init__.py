"""An analysis in words and figures, each filled in from what was actually done.

``paragraphs`` joins the sentences of ``findings`` and ``procedure``. ``contents`` puts
those in order with the ``plots``, and ``report.Report``, on top, saves or shows them.
"""
