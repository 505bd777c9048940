"""The choices and defaults that the command line shows. It reads them without loading the rest."""

from typing import Literal

Split = Literal["words", "whitespace", "chars"]
Format = Literal["table", "json", "csv", "markdown", "latex"]
FigureFormat = Literal["svg", "pdf", "png"]
Unit = Literal["nats", "bits"]
Measure = Literal["entropy", "rank", "top"]

GATE_LEVEL, GATE_MARGIN = 0.01, 0.02
