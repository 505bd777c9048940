"""What `lmbench compare` prints."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple

from lmbench.comparison import Comparison, Difference, Finding
from lmbench.files import to_json
from lmbench.render.formats import Cell, Table, render
from lmbench.render.runs import format_value
from lmbench.render.sizes import COLUMNS, TITLES, size_cells, size_in_words
from lmbench.results import Size
from lmbench.settings import Format


def format_comparison(comparison: Comparison, style: Format = "table") -> str:
    """What `lmbench compare` prints."""
    if style == "json":
        return to_json(comparison)
    findings = comparison.findings
    if style == "csv":
        return render([_regressions(findings, for_programs=True)], style)
    rows = list(map(_verdict, findings))
    header = ["model", "task", "result", "method", "drops that could pass unseen"]
    title = "no regression" if comparison.passed else "REGRESSION"
    tables = [Table(title, header, rows), _regressions(findings), _models(findings)]
    return render([table for table in tables if table.rows], style)


def _verdict(finding: Finding) -> list[Cell]:
    method = finding.undecided or finding.method
    return [finding.model, finding.task, _result(finding), method, _unseen(finding)]


def _result(finding: Finding) -> str:
    if finding.regressed:
        return "worse"
    return "not judged" if finding.undecided else "ok"


def _regressions(findings: Sequence[Finding], *, for_programs: bool = False) -> Table:
    rows: list[list[Cell]] = []
    for finding in findings:
        own: list[list[Cell]] = [
            [
                drop.slice or "all",
                drop.metric if for_programs else drop.declared.title,
                *(
                    format_value(x, drop.declared)
                    for x in (drop.base, drop.new, drop.new - drop.base)
                ),
                f"{drop.p:.2g}",
            ]
            for drop in finding.drops
        ]
        own += [["", "", "", "", "", fault] for fault in finding.faults]
        size = astuple(finding.sizes.get("new", Size())) if for_programs else ()
        rows += [[finding.model, finding.task, *row, *size] for row in own]
    header = ["model", "task", "slice", "metric", "base", "new", "change", "p, or cause"]
    header += COLUMNS if for_programs else []
    return Table("regressions", header, rows, [note for f in findings for note in _flipped(f)])


def _models(findings: Sequence[Finding]) -> Table:
    rows = []
    for finding in findings:
        sides = zip(*map(size_cells, finding.sizes.values()), strict=True)
        cells = [" → ".join(dict.fromkeys(filter(None, values))) for values in sides]
        if any(cells):
            rows.append([finding.model, finding.task, *cells])
    return Table("models", ["model", "task", *TITLES], rows)


def _unseen(finding: Finding) -> str:
    sizes = finding.unseen
    return f"{sizes['main']:.3f} overall, {sizes['noisiest']:.3f} in a slice" if sizes else ""


def _flipped(finding: Finding) -> list[str]:
    texts = next((drop.flipped for drop in finding.drops if drop.flipped), [])
    return [f"{finding.model} now fails on {finding.task}: {text}" for text in texts]


def format_contrast(
    differences: Sequence[Difference], models: Sequence[str], style: Format = "table"
) -> str:
    if style == "json":
        return to_json(differences)
    rows = [_difference_row(each, for_programs=style == "csv") for each in differences]
    header = ["task", "slice", "metric", *models, "difference", "low", "high", "p", "seeds", ""]
    if style == "csv":
        header += [f"{side}_{name}" for side in ("first", "second") for name in COLUMNS]
        for row, difference in zip(rows, differences, strict=True):
            row.extend(value for size in difference.sizes for value in astuple(size))
    notes = [
        f"The difference is {models[1]} minus {models[0]}; for perplexity, the log of their ratio.",
        "The 95% intervals of a task hold together (Bonferroni), and * marks those without 0.",
        "With one seed they cover items only. p is two-sided, paired and not corrected.",
        *dict.fromkeys(_sizes(differences, models)),
    ]
    return render([Table("", header, rows, notes)], style)


def _difference_row(each: Difference, *, for_programs: bool) -> list[Cell]:
    excludes_zero = each.low > 0 or each.high < 0
    return [
        each.task,
        each.slice or "all",
        each.metric if for_programs else each.declared.title,
        format_value(each.first, each.declared),
        format_value(each.second, each.declared),
        each.difference,
        each.low,
        each.high,
        f"{each.p:.2g}",
        each.seeds,
        "*" if excludes_zero else "",
    ]


def _sizes(differences: Sequence[Difference], models: Sequence[str]) -> Iterator[str]:
    for difference in differences:
        for model, size in zip(models, difference.sizes, strict=True):
            if words := size_in_words(size):
                yield f"{model} on {difference.task}: {words}."
