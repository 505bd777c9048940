"""The sections of a report: which models lie on curves, and which get a task's usual charts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lmbench.reporting.curves import Axis, Curves
from lmbench.results import Summary


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    task_name: str
    axis: Axis | None
    curves: Curves
    models: Sequence[Summary]
    """Those that lie on no curve."""


def sections_of(tasks: Mapping[str, Sequence[Summary]], axis: Axis | None) -> list[Section]:
    """Curves over an option of a task join several tasks, and have a section of their own."""
    curves = dict(axis.curves(tasks)) if axis else {}
    on_curves = {id(each) for of_task in curves.values() for each in _summaries(of_task)}
    sections = []
    for title in dict.fromkeys([*curves, *tasks]):
        models = tasks.get(title, [])
        own_curves = curves.get(title, {})
        first, *_ = models or _summaries(own_curves)
        others = [each for each in models if id(each) not in on_curves]
        sections.append(
            Section(title, first.runs[0].provenance.task_name, axis, own_curves, others)
        )
    return sections


def families_of(sections: Sequence[Section]) -> dict[str, str]:
    """The family of each curve and each model that is drawn, by its label."""
    families = {}
    for section in sections:
        for label, points in section.curves.items():
            _, first = points[0]
            families[label] = first.runs[0].provenance.family
        for each in section.models:
            families[each.model] = each.runs[0].provenance.family
    return families


def _summaries(curves: Curves) -> list[Summary]:
    return [summary for points in curves.values() for _, summary in points]
