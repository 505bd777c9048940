"""Where a checkpoint's files are: in a folder, or at one commit on the hub."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import transformers
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError, RemoteEntryNotFoundError
from transformers.utils.hub import cached_file

from lmbench.api import InputError

_IF_PRESENT: dict[str, Any] = {
    "_raise_exceptions_for_missing_entries": False,
    "_raise_exceptions_for_connection_errors": False,
}
_STEP = re.compile(r"(?:step|checkpoint)[-_]?(\d+)(?![\w.])")


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Within, transformers is quiet, and a checkpoint's faults are the user's input."""
    logging = transformers.utils.logging
    verbosity = logging.get_verbosity()
    bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if not sys.stderr.isatty():
        logging.disable_progress_bar()
    try:
        yield
    except InputError as error:
        raise InputError(f"hf:{name}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # Each library under transformers has errors of its own.
        cause = " ".join(str(error).split())[:400]
        if "trust_remote_code" in str(error):
            cause = "it comes with code of its own; if you trust it, add trust_remote_code=true"
        raise InputError(f"hf:{name}: cannot be loaded: {cause}") from None
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


@dataclass(frozen=True)
class Checkpoint:
    source: str
    commit: str | None
    """A folder has none."""
    revision: str
    subfolder: str
    gguf: str | None
    trust_remote_code: bool

    @classmethod
    def find(
        cls,
        name: str,
        marks: Sequence[str],
        *,
        revision: str = "main",
        subfolder: str = "",
        gguf: str | None = None,
        trust_remote_code: bool,
    ) -> Self:
        """On the hub, one of the files in `marks` must be there, or else the GGUF file."""
        path = Path(name).expanduser()
        if path.suffix == ".gguf" and not path.is_dir():
            path, gguf = path.parent, path.name
        if path.is_dir():
            if not (wanted := path / subfolder / (gguf or "")).exists():
                raise InputError(f"cannot be loaded: there is no {wanted}")
            return cls(str(path / subfolder), None, "", "", gguf, trust_remote_code)
        if name.startswith((".", "/", "~")) or path.is_absolute():
            raise InputError(f"cannot be loaded: there is no such folder as {path}")

        *optional, last = [gguf] if gguf else marks
        where: dict[str, Any] = {"revision": revision, "subfolder": subfolder}
        present = (cached_file(name, file, **where, **_IF_PRESENT) for file in optional)
        found = next(filter(None, present), None) or cached_file(name, last, **where)
        if found is None:
            raise InputError(f"cannot be loaded: {name} has no {last}")
        # The hub's cache has a folder for each commit.
        depth = len(Path(subfolder, last).parts)
        commit = Path(found).parents[depth - 1].name
        return cls(name, commit, revision, subfolder, gguf, trust_remote_code)

    @property
    def identity(self) -> str:
        """What changes when its files do."""
        if self.commit:
            return self.commit
        files = sorted(filter(Path.is_file, Path(self.source).glob(self.gguf or "*")))
        return repr([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])

    @property
    def step(self) -> int | None:
        """From the state that the `Trainer` saves, or from a name such as `step1000`."""
        if named := _STEP.search(self.revision):
            return int(named[1])
        step: int | None = self.read_json("trainer_state.json").get("global_step")
        if step is None and (named := _STEP.search(self.subfolder or Path(self.source).name)):
            return int(named[1])
        return step

    def read(self, auto_class: Any, **settings: Any) -> Any:
        """The config, tokenizer or network that one of transformers' Auto classes finds here."""
        return auto_class.from_pretrained(
            self.source,
            revision=self.commit,
            subfolder=self.subfolder,
            trust_remote_code=self.trust_remote_code,
            **({"gguf_file": self.gguf} if self.gguf else {}),
            **settings,
        )

    def read_json(self, file: str) -> dict[str, Any]:
        """Empty if there is no such file."""
        where: dict[str, Any] = {"revision": self.commit, "subfolder": self.subfolder}
        path = cached_file(self.source, file, **where, **_IF_PRESENT)
        return dict(json.loads(Path(path).read_bytes())) if path else {}

    def has_any(self, *files: str) -> bool:
        """Whether one of these exists. If only the hub can say and it does not, that is raised."""
        if self.commit is None:
            return any(Path(self.source, file).is_file() for file in files)
        unanswered = []
        for file in files:
            try:
                hf_hub_download(self.source, file, revision=self.commit, subfolder=self.subfolder)
                return True
            except RemoteEntryNotFoundError:
                continue
            except LocalEntryNotFoundError as error:
                unanswered.append((file, error.__cause__ or error))
        if unanswered:
            file, cause = unanswered[0]
            raise OSError(f"{file} is not downloaded yet, and the hub cannot be reached: {cause}")
        return False
