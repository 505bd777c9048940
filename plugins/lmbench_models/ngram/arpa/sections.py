"""The lines of n-grams, parsed by Polars a block at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lmbench.api import InputError, in_threads
from lmbench.text import Floats, Ints, read_blocks, require_text
from lmbench_models.ngram.arpa.header import NEVER, Header

if TYPE_CHECKING:
    from polars import DataFrame

LINES_AT_ONCE, LINES_A_WORD = 2**19, 4
ROUNDING = 1e-9
"""How far above zero the logarithm of a certainty may have been written."""


@dataclass(frozen=True, eq=False)
class Section:
    words: list[Ints]
    """For each place in an n-gram, the index of each one's word among the spellings."""
    logprobs: Floats
    backoffs: Floats
    lines: Ints


def refuse(path: Path, numbers: Ints, problem: str) -> None:
    """Stop at the first of these lines, if there is one."""
    if len(numbers):
        raise InputError(f"{path}:{numbers[0]}: {problem}")


class SectionReader:
    """It holds lines as a frame: `line` is the number, and `0`, `1`, ... are the fields."""

    def __init__(self, path: Path, header: Header) -> None:
        import polars

        self.path = path
        self.sizes = header.sizes
        self.spellings: list[str] = []
        """The words of the unigrams, once those have been read."""
        self._word_type: polars.DataType = polars.String()
        self._last_line = header.lines
        self._blocks = _fields(path, header)
        self._left: DataFrame | None = None

    def section(self, order: int) -> Section:
        import polars

        size = self.sizes[order - 1]
        parts = []
        done = 0
        # Each conversion takes time for every word of the vocabulary, so it must be worth that.
        at_once = max(LINES_AT_ONCE, LINES_A_WORD * len(self.spellings))
        while blocks := list(self._take(min(at_once, size - done))):
            lines = polars.concat(blocks)
            parts.append(self._parse(lines, order, done))
            done += len(lines)
        if done < size:
            raise self._error(self._last_line, f"the file ends within its {order}-grams")
        if not parts:
            none = np.zeros(0, np.int32)
            return Section([none] * order, np.zeros(0), np.zeros(0), none)
        whole = polars.concat(parts)
        if order == 1:
            self.spellings = whole["1"].unique(maintain_order=True).to_list()
            self._word_type = polars.Enum(self.spellings)
            whole = whole.with_columns(whole["1"].cast(self._word_type))
        words = [whole[str(n)].to_physical().to_numpy() for n in range(1, order + 1)]
        logprobs, backoffs, numbers = (whole[name].to_numpy() for name in ("0", "backoff", "line"))
        refuse(self.path, numbers[np.isnan(logprobs) | ~np.isfinite(backoffs)], "not a logarithm")
        refuse(self.path, numbers[logprobs > ROUNDING], "a log-probability cannot be positive")
        return Section(words, _nats(logprobs), _nats(backoffs), numbers)

    def expect(self, wanted: str, after_order: int) -> None:
        number, text = self._next_line() or (self._last_line + 1, "")
        if text != wanted:
            size = self.sizes[after_order - 1]
            raise self._error(number, f"expected {wanted} after {size} {after_order}-grams")

    def expect_nothing(self) -> None:
        if trailing := self._next_line():
            raise self._error(trailing[0], "expected nothing after \\end\\")

    def _take(self, count: int) -> Iterator["DataFrame"]:
        """The next lines, or as many as there are."""
        while count:
            if self._left is None or self._left.is_empty():
                self._left = next(self._blocks, None)
                if self._left is None:
                    return
                continue
            taken = self._left[:count]
            self._left = self._left[count:]
            count -= len(taken)
            self._last_line = taken["line"][-1]
            yield taken

    def _next_line(self) -> tuple[int, str] | None:
        return next((_spelt(lines, 0) for lines in self._take(1)), None)

    def _parse(self, lines: "DataFrame", order: int, done: int) -> "DataFrame":
        """What cannot be converted becomes null, and the first such line is then explained."""
        import polars

        words = polars.col(str(n) for n in range(1, order + 1))
        backoff = polars.col(str(order + 1))
        beyond = polars.col(str(order + 2))
        weight = (
            polars.when(backoff.is_null()).then(0.0).otherwise(backoff.cast(float, strict=False))
        )
        parsed = lines.select(
            "line",
            polars.col("0").cast(float, strict=False),
            words.cast(self._word_type, strict=False),
            backoff=polars.when(beyond.is_null()).then(weight),
        )
        if not any(parsed.null_count().row(0)):
            return parsed
        row = parsed.select(polars.any_horizontal(polars.all().is_null()).arg_max()).item()
        number, text = _spelt(lines, row)
        _, logprob, *found, weight_found = parsed.row(row)
        written = text.split(" ")[1 : order + 1]
        if None not in (logprob, weight_found) and len(written) == order:
            stranger = written[found.index(None)]
            raise self._error(number, f"{stranger!r} is not among the 1-grams, in {text!r:.100}")
        wanted = f"{order}-gram {done + row + 1} of {self.sizes[order - 1]}"
        form = "a line is a number such as -1.5, the words, and perhaps another number"
        raise self._error(number, f"expected {wanted}, found {text!r:.100}; {form}")

    def _error(self, number: int, problem: str) -> InputError:
        return InputError(f"{self.path}:{number}: {problem}")


def _fields(path: Path, header: Header) -> Iterator["DataFrame"]:
    """The lines after the header that are not blank. A last column shows a field too many."""
    import polars

    names = [str(n) for n in range(len(header.sizes) + 3)]
    heading = " ".join(names).encode() + b"\n"

    def split(numbered: tuple[int, bytes]) -> "DataFrame":
        first_line, block = numbered
        try:
            lines = polars.read_csv(
                heading + _single_spaced(block),
                infer_schema=False,
                separator=" ",
                quote_char=None,
                truncate_ragged_lines=True,
                row_index_name="line",
                row_index_offset=first_line,
            )
        except polars.exceptions.ComputeError:
            require_text(path)
            raise
        return lines.filter(polars.col("line") > header.lines, polars.col("0").is_not_null())

    blocks = read_blocks(path)
    # The first block may be all that is wanted, so nothing is read ahead until it is used up.
    return chain(map(split, islice(blocks, 1)), in_threads(split, blocks))


def _single_spaced(block: bytes) -> bytes:
    """With one space between the fields of a line, and none before the first."""
    block = block.replace(b"\t", b" ").lstrip(b" ")
    codes = np.frombuffer(block, np.uint8)
    is_gap = codes <= ord(" ")
    seconds = 1 + np.flatnonzero(is_gap[:-1] & is_gap[1:])  # Of two gaps in a row, which are rare.
    follows_space = np.isin(codes[seconds - 1], list(b" \n"))
    spare = seconds[follows_space & (codes[seconds] == ord(" "))]
    return np.delete(codes, spare).tobytes() if len(spare) else block


def _spelt(lines: "DataFrame", row: int) -> tuple[int, str]:
    number, *fields = lines.row(row)
    return number, " ".join(filter(None, fields))


def _nats(log10: Floats) -> Floats:
    return np.where(log10 == NEVER, -np.inf, log10 * math.log(10))
