"""What `lmbench compare` prints."""

from collections.abc import Sequence

from lmbench.comparison.contrast import Difference
from lmbench.comparison.gate import Comparison, Finding
from lmbench.files import to_json
from lmbench.render import Cell, Format, Table, render
from lmbench.render.runs import figure


def format_comparison(comparison: Comparison, style: Format = "table") -> str:
    if style == "json":
        return to_json(comparison)
    findings = comparison.findings
    rows: list[list[Cell]] = [
        [
            *(finding.model, finding.task, drop.slice or "all", drop.metric),
            *(figure(value, drop.metric) for value in (drop.base, drop.new, drop.new - drop.base)),
            "collapse" if drop.p is None else f"{drop.p:.2g}",
        ]
        for finding in findings
        for drop in finding.drops
    ]
    rows += [[f.model, f.task, *[""] * 5, fault] for f in findings for fault in f.faults]
    header = ["model", "task", "slice", "metric", "base", "new", "change", "p, or cause"]
    regressions = Table(
        "regressions", header, rows, [note for f in findings for note in _flipped(f)]
    )
    verdicts = Table(
        "no regression" if comparison.passed else "REGRESSION",
        ["model", "task", "result", "method", "drops that could pass unseen"],
        [
            [f.model, f.task, "worse" if f.regressed else "ok", f.method, _unseen(f)]
            for f in findings
        ],
    )
    if style == "csv":
        return render([regressions], style)
    return render([verdicts] if comparison.passed else [verdicts, regressions], style)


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
    rows: list[list[Cell]] = [
        [
            *(
                d.task,
                d.slice or "all",
                d.metric,
                figure(d.first, d.metric),
                figure(d.second, d.metric),
            ),
            *(d.difference, d.low, d.high, f"{d.p:.2g}", d.seeds, "*" * (d.low > 0 or d.high < 0)),
        ]
        for d in differences
    ]
    header = ["task", "slice", "metric", *models, "difference", "low", "high", "p", "seeds", ""]
    notes = [
        f"The difference is {models[1]} minus {models[0]}; for perplexity, the log of their ratio.",
        "The 95% intervals of a task hold together (Bonferroni), and * marks those without 0.",
        "With one seed they cover items only. p is two-sided, paired and not corrected.",
    ]
    return render([Table("", header, rows, notes)], style)
