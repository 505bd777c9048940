"""Finding a text in a server's echo, which may also hold start tokens, shown or not."""

from dataclasses import dataclass
from typing import Self

from lmbench_models.server.client import Logprobs


@dataclass(frozen=True)
class Token:
    spelling: str
    start: int
    end: int
    logprob: float | None
    best: float | None
    """The log-probability of the likeliest token in its place."""


@dataclass(frozen=True)
class Preamble:
    """What a server puts before every text."""

    tokens: int
    characters: int

    @classmethod
    def of(cls, echo: Logprobs, text: str) -> Self | None:
        """From the echo of an ASCII text, counting back from its end."""
        if not echo.tokens:
            return None
        characters = echo.text_offset[-1] + len(echo.tokens[-1]) - len(text)
        begun = sum(offset <= characters for offset in echo.text_offset)
        return cls(begun - 1, characters) if begun else None

    def find(self, echo: Logprobs, text: str) -> list[Token] | None:
        """The text's tokens, or None if they do not spell it."""
        starts = [max(offset - self.characters, 0) for offset in echo.text_offset[self.tokens :]]
        if not starts or starts[0] > 0:
            return None
        columns = zip(
            echo.tokens[self.tokens :],
            starts,
            [*starts[1:], len(text)],
            echo.token_logprobs[self.tokens :],
            [max(top.values()) if top else None for top in echo.top_logprobs[self.tokens :]],
            strict=True,
        )
        tokens = [Token(*column) for column in columns]
        return tokens if all(_spells(t.spelling, text[t.start : t.end]) for t in tokens) else None


def _spells(spelling: str, stretch: str) -> bool:
    """A token's spelling leaves out any character of which it has only some bytes."""
    ours, theirs = (part.encode("ascii", "ignore").strip() for part in (stretch, spelling))
    return ours == theirs and spelling.strip() in stretch
