"""Getting the text of wrong items back from the files that they came from."""

from collections.abc import Iterable
from pathlib import Path

from lmbench.api import Setting
from lmbench.api.options import build_options
from lmbench.errors import InputError
from lmbench.registry import Registry
from lmbench.registry.locating import Locator, items_hash, items_of, layout_hash
from lmbench.results import Metrics, Results, ResultsLike, Run


class ItemTexts:
    """A task's files are sought from here, and from the folders of the result files."""

    def __init__(self, sources: Iterable[ResultsLike], plugins: Iterable[object] = ()) -> None:
        beside = (Path(source).parent for source in sources if not isinstance(source, Results))
        self._folders = list(dict.fromkeys([Path(), *beside]))
        self._plugins = list(plugins)
        self._read: dict[object, dict[str, str]] = {}

    def wrong_items(self, run: Run, part: Metrics) -> dict[int, str]:
        """The text of each, if its file is still there unchanged, and else its place."""
        named = part.wrong_items()
        if not part.places:
            return named
        provenance = run.provenance
        key = provenance.items_hash, provenance.layout_hash, *provenance.item_files
        if key not in self._read:
            found = (self._by_place(run, folder) for folder in self._folders)
            self._read[key] = next(filter(None, found), {})
        return {number: self._read[key].get(place, place) for number, place in named.items()}

    def _by_place(self, run: Run, folder: Path) -> dict[str, str]:
        provenance = run.provenance
        files = {folder / Path(name).expanduser(): name for name in provenance.item_files}
        if not all(map(Path.is_file, files)):  # A public data set is not downloaded for this.
            return {}
        paths = {
            name: folder / Path(path).expanduser() for name, path in provenance.task_files.items()
        }
        registry = Registry(self._plugins)
        try:
            spec, _ = registry.find("task", provenance.task_name.lower())
            options = build_options(spec.options, provenance.task_options | paths)
            episodes = spec.episodes(
                options, Setting(run.seed, provenance.convention.get("split", "words"))
            )
        except (InputError, OSError):
            return {}
        same_layout = provenance.generated or layout_hash(episodes) == provenance.layout_hash
        if items_hash(episodes) != provenance.items_hash or not same_layout:
            return {}
        locate = Locator(episodes, files)
        return {locate(item): str(item) for item in items_of(episodes)}
