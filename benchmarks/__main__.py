"""Times every feature through every interface, beside its peers: `python -m benchmarks`.

Every module in this folder may define any of these, and they are found by name:

    CASES     {name: throughput.Case}, flat-out replays
    MEASURES  {name: function(rig, inputs, interface)}, which returns a line of text, or None to skip
    INPUTS    {file name: function(path, scale)}, archives that `inputs.get` makes on first use

Such a module imports large libraries inside its functions, since the programs that we time inherit our
peak memory. NATS_SERVER names the server program.
"""

import argparse
import os
import pkgutil
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from benchmarks.inputs import Inputs
from benchmarks.rig import APP, INTERFACES, OTHER, ROOT, Rig
from benchmarks.throughput import measure


def gathered(table: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for module in pkgutil.iter_modules([ROOT / "benchmarks"]):
        if module.name != "__main__":
            for name, entry in getattr(import_module(f"benchmarks.{module.name}"), table, {}).items():
                assert found.setdefault(name, entry) is entry, f"{name!r} is twice in {table}"
    return found


def arguments(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__.partition("\n")[0], epilog=f"Benchmarks: {', '.join(names)}."
    )
    parser.add_argument("names", nargs="*", default=names, help="default: all")
    parser.add_argument("--through", default=",".join(INTERFACES), help="default: %(default)s")
    parser.add_argument(
        "--against",
        type=Path,
        metavar="PROGRAM",
        help=f"the replay-console of another install; it takes turns with ours in each replay, as `{OTHER}`",
    )
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--scale",
        type=lambda text: list(map(float, text.split(","))),
        default="0.01,1",
        help="multiplies the size of every archive; each gives its own tables. Default: %(default)s",
    )
    parser.add_argument(
        "--folder", type=Path, default=ROOT / "build" / "benchmarks", help="needs about 20 GB"
    )
    args = parser.parse_args()
    if unknown := set(args.names) - set(names):
        parser.error(f"no benchmark is named {unknown.pop()!r}")
    if unknown := set(args.through.split(",")) - set(INTERFACES):
        parser.error(f"no interface is named {unknown.pop()!r}")
    return args


def main() -> None:
    cases, measures = gathered("CASES"), gathered("MEASURES")
    args = arguments([*cases, *measures])
    interfaces = [name for name in args.through.split(",") if name != "app" or APP.exists()]
    contenders = interfaces
    if args.against:
        INTERFACES[OTHER] = [args.against.absolute(), "play", "--job"]
        contenders = [*interfaces, OTHER]
    if "DISPLAY" not in os.environ:
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    folder = args.folder.absolute()
    # Go keeps its build cache under XDG_CACHE_HOME too, and filling a new one takes minutes.
    os.environ.setdefault("GOCACHE", str(user_cache_path("go-build")))
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
    rig = Rig(folder)
    try:
        for scale in args.scale:
            inputs = Inputs(folder, scale, gathered("INPUTS"))
            print(f"\nScale {scale:g}, nats-server {'.'.join(map(str, rig.server_version))}\n")
            print("| case | through | seconds | CPU seconds | messages/s | peak MB | ratio |")
            print("|---|---|--:|--:|--:|--:|---|")
            for name in filter(cases.__contains__, args.names):
                for row in measure(rig, inputs, name, cases[name], contenders, args.runs):
                    print(row, flush=True)
            print("\n| measure | through | result |\n| --- | --- | --- |")
            for name, interface in product(filter(measures.__contains__, args.names), interfaces):
                if result := measures[name](rig, inputs, interface):
                    print(f"| {name} | {interface} | {result} |", flush=True)
    finally:
        rig.server.kill()


if __name__ == "__main__":
    main()
