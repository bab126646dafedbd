"""A panel: the same groups, followed from period to period."""

from dataclasses import replace

from qmib.workflow.dependence.kinds.cross_section import Forecast
from qmib.workflow.dependence.kinds.repeated import RepeatedCrossSection
from qmib.workflow.dependence.looking_back import Past, Record
from qmib.workflow.dependence.model_frame import ModelFrame
from qmib.workflow.dependence.specification import is_non_stationary, with_lags_on_offer
from qmib.workflow.dependence.time_terms import TimeTerms


class Panel(RepeatedCrossSection):
    """Each group has a fixed effect too, and must beat forecasts from its own past."""

    @property
    def fixed_effects(self) -> tuple[str, ...]:
        return "group", "period"

    @property
    def within(self) -> bool:
        """If most groups appear once, most rows have no past to be predicted from."""
        return self.followed

    def time_terms(self, plain: TimeTerms, record: Record, past: Past) -> TimeTerms:
        if not self.within:
            return super().time_terms(plain, record, past)
        later = record.take(past.reaches(record, 1))
        if is_non_stationary(later, past, past.average(later)[:, 0]):
            terms = replace(plain, start="last", levels=tuple(plain.terms))
        else:
            terms = replace(plain, start="average")
        return terms if terms.terms else with_lags_on_offer(terms)

    def rivals_for_a_number(self, frame: ModelFrame) -> dict[str, Forecast]:
        rivals = super().rivals_for_a_number(frame)
        if self.within:
            past = self.history.past
            rivals["no change"] = self.looking_back(frame, past.last)
            rivals["the group's own average"] = self.looking_back(frame, past.average)
        return rivals
