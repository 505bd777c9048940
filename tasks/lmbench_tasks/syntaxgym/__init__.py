"""SyntaxGym (Gauthier et al. 2020): predictions about the surprisal of regions of sentences."""

from dataclasses import dataclass
from pathlib import Path

from lmbench.api import Episode, Setting, TaskSpec, hookimpl, option
from lmbench.text import files_in
from lmbench_tasks.public import SYNTAXGYM, choose


@dataclass(frozen=True)
class Options:
    path: Path | None = option(None, "a JSON suite or a folder of them (the 34 of Hu et al. 2020)")
    suites: tuple[str, ...] | None = option(None, "only these files; * matches anything (all)")


def episodes(options: Options, setting: Setting) -> list[Episode]:
    from lmbench_tasks.syntaxgym.judging import SuiteFile, Suites
    from lmbench_tasks.syntaxgym.suites import Suite

    only = options.suites or ()
    if options.path:
        files = choose(files_in(options.path, [".json"]), only)
    else:
        files = SYNTAXGYM.fetch(only)
    suites = [SuiteFile(file, Suite.read(file)) for file in files]
    return [Episode([Suites(suites, setting.split)])]


@hookimpl
def lmbench_tasks() -> list[TaskSpec[Options]]:
    summary = "SyntaxGym's test suites, or your own"
    return [TaskSpec("syntaxgym", 1, summary, Options, episodes, generated=False)]
