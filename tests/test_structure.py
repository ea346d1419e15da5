"""The rule that import-linter's layers cannot state."""

from graphlib import TopologicalSorter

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
