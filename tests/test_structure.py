"""The rules that import-linter's layers cannot state."""

import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp


def test_no_folders_import_each_other_even_inside_functions():
    parts = ("core", "cli", "gui", "testing")
    graph = grimp.build_graph(*(f"replay_console.{part}" for part in parts), cache_dir=None)

    def folder(module: str) -> str:
        # `replay` is the top layer, and the other modules beside it are the bottom ones.
        stands_alone = graph.find_children(module) or module.rpartition(".")[0] == "replay_console.core"
        return module if stands_alone else module.rpartition(".")[0]

    folders = TopologicalSorter()
    for module in graph.modules:
        imported = set(map(folder, graph.find_modules_directly_imported_by(module)))
        folders.add(folder(module), *imported - {folder(module)})
    folders.prepare()  # raises CycleError, which names the folders


def test_no_two_public_classes_share_a_name():
    root = Path(__file__).parents[1]
    files = [file for part in ("core", "gui") for file in (root / part).rglob("*.py")]
    names = Counter(
        name for file in files for name in re.findall(rb"(?m)^class ([A-Z]\w*)", file.read_bytes())
    )
    assert [name for name, count in names.items() if count > 1] == []
