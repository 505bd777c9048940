"""Where a checkpoint's files are: in a folder, or at one commit on the hub."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import transformers
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError, RemoteEntryNotFoundError
from transformers.utils.hub import cached_file

from lmbench.api import InputError
from lmbench_models.hf import Options


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Within, transformers is quiet, and a checkpoint's faults are the user's input."""
    logging = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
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
    trust_remote_code: bool

    @classmethod
    def find(cls, options: Options) -> Self:
        name = options.name
        folder = Path(name).expanduser()
        if folder.is_dir():
            return cls(str(folder), None, options.trust_remote_code)
        if name.startswith((".", "/", "~")) or folder.is_absolute():
            raise InputError("cannot be loaded: there is no such folder")
        config_file = cached_file(name, "config.json", revision=options.revision)
        if config_file is None:
            raise InputError("cannot be loaded: it has no config.json")
        commit = Path(config_file).parent.name  # The hub's cache has a folder for each commit.
        return cls(name, commit, options.trust_remote_code)

    def read(self, auto_class: Any, **settings: Any) -> Any:
        """The config, tokenizer or network that one of transformers' Auto classes finds here."""
        return auto_class.from_pretrained(
            self.source, revision=self.commit, trust_remote_code=self.trust_remote_code, **settings
        )

    def has_any(self, *files: str) -> bool:
        """Whether one of these exists. If only the hub can say and it does not, that is raised."""
        if self.commit is None:
            return any(Path(self.source, file).is_file() for file in files)
        unanswered = []
        for file in files:
            try:
                hf_hub_download(self.source, file, revision=self.commit)
                return True
            except RemoteEntryNotFoundError:
                continue
            except LocalEntryNotFoundError as error:
                unanswered.append((file, error.__cause__ or error))
        if unanswered:
            file, cause = unanswered[0]
            raise OSError(f"{file} is not downloaded yet, and the hub cannot be reached: {cause}")
        return False
