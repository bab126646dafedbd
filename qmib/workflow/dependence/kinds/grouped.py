"""Grouped rows, such as pupils in schools: only whole groups are separate evidence."""

from functools import cached_property

from qmib.workflow.dependence.kinds.cross_section import CrossSection


class Grouped(CrossSection):
    """Folds hide whole groups, and standard errors are clustered on them."""

    @cached_property
    def unit(self) -> str:
        return "groups"

    def folds_in_words(self, group: str) -> str:
        return f"folds that kept each {group} whole"
