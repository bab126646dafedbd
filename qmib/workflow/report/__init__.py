"""An analysis in words. Every sentence is filled in from what was actually done.

``report.Report`` joins the sentences of ``findings`` and ``procedure``.
"""
