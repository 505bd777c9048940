"""A causal model behind an OpenAI-style `/v1/completions` that has `echo` and `logprobs`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from lmbench.api import (
    Description,
    InputError,
    ModelSpec,
    Properties,
    Requests,
    Scores,
    Training,
    hookimpl,
    option,
    required,
)

if TYPE_CHECKING:
    from lmbench_models.server.model import Served

KEY_VARIABLE = "LMBENCH_API_KEY"


@dataclass(frozen=True)
class Options:
    url: str = required("the server's address, such as http://localhost:8000")
    model: str | None = option(None, "the name by which the server knows the model (none)")
    start: str | None = option(None, "text before each text, or none (what the server puts there)")
    end: str | None = option(None, "the end token's text, which perplexity needs (none)")
    leading_space: bool = option(False, "put a space before each text, as lm-eval's BLiMP does")
    key_env: str = option(KEY_VARIABLE, "the environment variable that holds the key")
    batch: int = option(32, "texts in a request, if the server takes several", 1)
    concurrency: int = option(4, "requests under way at once", 1, 256)
    timeout: float = option(120.0, "seconds to wait for a reply", 0.01)
    retries: int = option(5, "further tries after a time-out, a 429 or a 5xx", 0, 100)


def _properties(options: Options) -> Properties:
    """The address is recorded in results, so one that may hold a secret is refused unseen."""
    try:
        parts = urlsplit(options.url)
    except ValueError:
        parts = urlsplit("")
    if "@" in parts.netloc or parts.query:
        raise InputError(
            f"a server's address may have no user, password or query; put a key in {KEY_VARIABLE}"
        )
    if parts.scheme not in {"http", "https"} or not parts.hostname:
        raise InputError("a server's address must be like http://localhost:8000")
    return Properties(pretrained=True)


def _build(options: Options, training: Training) -> "Served":
    from lmbench_models.server.model import Served

    return Served.connect(options)


@hookimpl
def lmbench_models() -> list[ModelSpec[Options]]:
    summary = "A model behind an OpenAI-style server, such as vLLM or llama-cpp-python"
    return [ModelSpec("server", summary, Options, _build, _properties)]


@hookimpl
def lmbench_score(model: "Served", requests: Requests) -> Scores:
    return model.score(requests)


@hookimpl
def lmbench_describe(model: "Served") -> Description:
    return model.describe()
