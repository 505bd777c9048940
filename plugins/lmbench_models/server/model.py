"""Scoring through a server, after trials have shown that its replies mean what they should."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from lmbench.api import Description, NotApplicableError, Requests, Scores, track
from lmbench.subword import Alignment
from lmbench_models.server import Options
from lmbench_models.server.client import NO_ECHO, Client, Logprobs, ServerError
from lmbench_models.server.echoes import Preamble, Token

STEM, ENDINGS = "The old dog runs", (" to", " fast", ".")
NOISE = 0.05
"""How far, in nats, two passes over the same prefix may differ."""
NONE = "none"
NAME_START = "name the model's start token, as in start=<|endoftext|>"
PLAIN = "a server gives no whole-word probabilities, so words have the plain sum over their tokens"


@dataclass(frozen=True, eq=False)
class Served:
    options: Options
    client: Client
    preamble: Preamble
    batch: int
    _first_tokens: dict[str, Logprobs] = field(default_factory=dict)

    @classmethod
    def connect(cls, options: Options) -> Self:
        client = Client(options)
        trial = _space(options) + STEM
        [echo] = client.echo([_start(options) + trial])
        preamble = Preamble.of(echo, trial)
        if preamble is None or preamble.find(echo, trial) is None:
            # llama-cpp-python drops a token when its scores are out of step.
            has_echo = "".join(echo.tokens).count(STEM[:7])
            raise client.fault(
                f"it echoes only part of a text; {NAME_START}" if has_echo else NO_ECHO
            )
        served = cls(options, client, preamble, options.batch if _takes_batches(options) else 1)
        served._check()
        return served

    def _check(self) -> None:
        """What the model expects after a stem cannot depend on how the text goes on."""
        stem = _space(self.options) + STEM
        rows = [self._read([stem + ending])[0] for ending in ENDINGS]
        bests = [token.best for row in rows for token in row if token.start == len(stem)]
        known = [best for best in bests if best is not None]
        if known and max(known) - min(known) > NOISE:
            raise self.client.fault(f"its scores are out of step with its tokens; {NAME_START}")
        if rows[0][0].logprob is None and self.options.start is None:
            raise self.client.fault(
                f"it gives no probability to a text's first token; {NAME_START}, or use start=none"
            )

    def describe(self) -> Description:
        options = self.options
        tokens = {"start": _start(options), "end": options.end}
        return Description(
            options={"batch": self.batch},
            convention={
                "whole_words": False,
                "leading_space": options.leading_space,
                "start_token": options.start != NONE,
                "tokens": {role: text for role, text in tokens.items() if text},
            },
            notes=(PLAIN,),
        )

    def score(self, requests: Requests) -> Scores:
        if requests.end and not self.options.end:
            raise NotApplicableError("the model's end token is not known; name it with end=TOKEN")
        space = _space(self.options)
        end = self.options.end or ""
        texts = [space + "".join(word or end for word in words) for words in requests.texts]
        found = self._read_all(list(dict.fromkeys(texts)))  # Equal texts tie exactly.
        tokens = [token for text in texts for token in found[text]]
        rows = np.repeat(np.arange(len(texts)), [len(found[text]) for text in texts])
        offsets = np.array([(token.start, token.end) for token in tokens]) - len(space)
        alignment = Alignment.of(requests.texts, rows, np.maximum(offsets, 0))

        scored = [tokens[number] for number in alignment.scored(requests)]
        if any(token.logprob is None for token in scored):
            raise NotApplicableError(
                "with start=none the first word of a text has no probability, and it is needed here"
            )
        logprobs = np.array([token.logprob for token in scored], float)
        bests = np.array([token.best for token in scored], float)
        has_top = requests.top and not np.isnan(bests).any()
        top = (logprobs >= bests).astype(float) if has_top else None
        return replace(alignment.scores(requests, logprobs, top), unknown=None)

    def _read_all(self, texts: list[str]) -> dict[str, list[Token]]:
        batches = [texts[first : first + self.batch] for first in range(0, len(texts), self.batch)]
        pool = ThreadPoolExecutor(self.options.concurrency)
        try:
            replies = track(pool.map(self._read, batches), "scoring", len(batches))
            return dict(zip(texts, (row for reply in replies for row in reply), strict=True))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _read(self, texts: list[str]) -> list[list[Token]]:
        start = _start(self.options)
        rows = []
        for text, echo in zip(texts, self.client.echo([start + t for t in texts]), strict=True):
            tokens = self.preamble.find(echo, text)
            if tokens is None:
                raise self.client.fault(f"the tokens that it echoes do not spell {text!r:.200}")
            if any(token.logprob is None for token in tokens[1:]):
                raise self.client.fault(NO_ECHO)
            if start and tokens[0].logprob is None:
                tokens[0] = self._with_logprob(tokens[0], text)
            rows.append(tokens)
        return rows

    def _with_logprob(self, first: Token, text: str) -> Token:
        """llama-cpp-python never echoes the score of the token after the start, so it is forced."""
        start = _start(self.options)
        is_whole = first.spelling.strip() and text[: first.end + 1].isascii()
        key = first.spelling if is_whole else text
        if key not in self._first_tokens:
            token = self.client.tokenise(start + text)[len(self.client.tokenise(start))]
            self._first_tokens[key] = self.client.forced(start, token)
        forced = self._first_tokens[key]
        if forced.tokens[0].strip() != first.spelling.strip() or forced.token_logprobs[0] is None:
            raise self.client.fault(f"it gives no probability to the first token of {text!r:.200}")
        best = max((forced.top_logprobs[0] or {}).values(), default=None)
        return replace(first, logprob=forced.token_logprobs[0], best=best)


def _start(options: Options) -> str:
    return "" if options.start in (None, NONE) else str(options.start)


def _space(options: Options) -> str:
    return " " if options.leading_space else ""


def _takes_batches(options: Options) -> bool:
    """llama-cpp-python answers 500 to several prompts, so that is not tried again."""
    if options.batch == 1:
        return False
    try:
        Client(replace(options, retries=0)).echo([STEM, STEM])
    except ServerError:
        return False
    return True
