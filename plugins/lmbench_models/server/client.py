"""HTTP: the key, time-outs, retries, and the shape of a reply."""

import os
from collections.abc import Sequence
from http import HTTPStatus
from typing import TypeVar

import msgspec
import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from lmbench.api import InputError
from lmbench_models.server import KEY_VARIABLE, Options

T = TypeVar("T")

BACKOFF = 0.5
"""Seconds. The wait doubles with each try, unless the server says how long to wait."""
TRANSIENT = frozenset({HTTPStatus.TOO_MANY_REQUESTS, *range(500, 600)})
NO_ECHO = (
    "it does not echo a prompt with its log-probabilities, so it cannot score text. "
    "llama.cpp's own server is like that; llama-cpp-python's and vLLM's are not"
)


class ServerError(InputError):
    """The message never holds the key."""


class Logprobs(msgspec.Struct):
    tokens: list[str] = []
    text_offset: list[int] = []
    token_logprobs: list[float | None] = []
    top_logprobs: list[dict[str, float] | None] = []

    def without_last(self, count: int) -> "Logprobs":
        kept = max(len(self.tokens) - count, 0)
        return Logprobs(*(column[:kept] for column in msgspec.structs.astuple(self)))


class _Choice(msgspec.Struct):
    text: str
    index: int = 0
    logprobs: Logprobs | None = None


class _Usage(msgspec.Struct):
    completion_tokens: int


class _Completion(msgspec.Struct):
    choices: list[_Choice]
    usage: _Usage


class _Tokenised(msgspec.Struct):
    tokens: list[int]


class Client:
    def __init__(self, options: Options) -> None:
        self.options = options
        self._root = options.url.rstrip("/").removesuffix("/completions").removesuffix("/v1")
        self._key = os.environ.get(options.key_env, "").strip()
        if options.key_env != KEY_VARIABLE and not self._key:
            raise self.fault("the environment variable that key_env names is not set")
        if not (self._key.isascii() and self._key.isprintable()):
            raise self.fault("the key has a character that HTTP cannot carry")
        retry = Retry(
            options.retries,
            allowed_methods=None,
            status_forcelist=TRANSIENT,
            backoff_factor=BACKOFF,
            raise_on_status=False,
        )
        self._session = requests.Session()
        adapter = HTTPAdapter(pool_maxsize=options.concurrency, max_retries=retry)
        self._session.mount("http://", adapter)
        self._session.mount("https://", adapter)

    def fault(self, what: str) -> ServerError:
        """A server may repeat the key in what it says."""
        hidden = what.replace(self._key, "…") if self._key else what
        return ServerError(f"server:{self.options.url}: {' '.join(hidden.split()):.500}")

    def echo(self, prompts: Sequence[str]) -> list[Logprobs]:
        """The tokens of each prompt. One is generated, as llama-cpp-python reads 0 as no limit."""
        completion = self._complete(prompts[0] if len(prompts) == 1 else list(prompts), echo=True)
        choices = sorted(completion.choices, key=lambda choice: choice.index)
        generated, uneven = divmod(completion.usage.completion_tokens, len(prompts))
        if uneven or [choice.index for choice in choices] != list(range(len(prompts))):
            raise self.fault("its reply does not have one completion for each prompt")
        return [self._logprobs(choice).without_last(generated) for choice in choices]

    def forced(self, prompt: str, token: int) -> Logprobs:
        """A completion that is made to start with this token. Its scores are without the bias."""
        choices = self._complete(prompt, logit_bias={str(token): 100}).choices
        if not choices:
            raise self.fault(NO_ECHO)
        return self._logprobs(choices[0])

    def tokenise(self, text: str) -> list[int]:
        """Only llama-cpp-python has this route."""
        return self._post("/extras/tokenize", {"input": text}, _Tokenised).tokens

    def _complete(self, prompt: str | list[str], **more: object) -> _Completion:
        body = {"prompt": prompt, "max_tokens": 1, "temperature": 0, "logprobs": 1, **more}
        return self._post("/v1/completions", body, _Completion)

    def _logprobs(self, choice: _Choice) -> Logprobs:
        found = choice.logprobs or Logprobs()
        if not found.tokens:
            raise self.fault(NO_ECHO)
        if len({len(column) for column in msgspec.structs.astuple(found)}) > 1:
            raise self.fault("its lists of tokens, offsets and log-probabilities differ in length")
        return found

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        return request

    def _post(self, route: str, body: dict[str, object], shape: type[T]) -> T:
        named = {"model": self.options.model} if self.options.model else {}
        try:
            reply = self._session.post(
                self._root + route,
                data=msgspec.json.encode(body | named),
                headers={"Content-Type": "application/json"},
                auth=self._authorise,
                timeout=self.options.timeout,
                allow_redirects=False,  # Neither the key nor the texts may go to another host.
            )
        except requests.RequestException as error:
            cause = getattr(error.args[0] if error.args else None, "reason", error)
            raise self.fault(f"there is no reply: {cause}") from None
        status = reply.status_code
        if reply.is_redirect:
            raise self.fault(f"it redirects to {reply.headers['Location']}, which is not followed")
        if status in {HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN}:
            raise self.fault(f"it answers {status}; check the key in {self.options.key_env}")
        if status != HTTPStatus.OK:
            raise self.fault(f"{route} answers {status}: {reply.text}")
        try:
            return msgspec.json.decode(reply.content, type=shape)
        except msgspec.DecodeError as error:
            raise self.fault(f"the reply of {route} is not as expected: {error}") from None
