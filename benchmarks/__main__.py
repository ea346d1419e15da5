"""Times every feature through every interface, beside its peer: `python -m benchmarks`."""

import argparse
import os
from pathlib import Path

from benchmarks.inputs import Inputs
from benchmarks.rig import APP, INTERFACES, ROOT, Rig
from benchmarks.throughput import CASES, measure
from benchmarks.timing import MEASURES


def main() -> None:
    names = [*CASES, *MEASURES]
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Benchmarks: {', '.join(names)}.")
    parser.add_argument("names", nargs="*", default=names, help="default: all")
    parser.add_argument("--through", default=",".join(INTERFACES), help="default: %(default)s")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of every archive")
    parser.add_argument(
        "--folder", type=Path, default=ROOT / "build" / "benchmarks", help="needs about 20 GB"
    )
    args = parser.parse_args()
    if unknown := set(args.names) - set(names):
        parser.error(f"no benchmark is named {unknown.pop()!r}")
    interfaces = [name for name in args.through.split(",") if name != "app" or APP.exists()]
    if "DISPLAY" not in os.environ:
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ["XDG_CACHE_HOME"] = str(args.folder / "cache")
    inputs, rig = Inputs(args.folder.absolute(), args.scale), Rig(args.folder.absolute())
    try:
        print("| case | through | seconds | messages/s | peak MB | ratio |\n|---|---|--:|--:|--:|---|")
        for name in filter(CASES.__contains__, args.names):
            print(*measure(rig, inputs, name, interfaces, args.runs), sep="\n", flush=True)
        print("\n| measure | through | result |\n| --- | --- | --- |")
        for name in filter(MEASURES.__contains__, args.names):
            for interface in interfaces:
                if result := MEASURES[name](rig, inputs, interface):
                    print(f"| {name} | {interface} | {result} |", flush=True)
    finally:
        rig.server.kill()


if __name__ == "__main__":
    main()
