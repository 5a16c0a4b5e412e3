"""Run benchmark topics and print their tables as Markdown."""

import argparse
import importlib
import secrets
import sys
import time
from pathlib import Path

from arm_learning.cli import use_one_blas_thread
from benchmarks.harness import WrongAnswer


def topics() -> list[str]:
    """Each file here that defines `run(seed, quick)`."""
    files = sorted(Path(__file__).parent.glob("[!_]*.py"))
    return [file.stem for file in files if "\ndef run(" in file.read_text(encoding="utf-8")]


def main() -> int:
    use_one_blas_thread()
    known = topics()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topic", nargs="*", help=f"any of: {', '.join(known)} (default all)")
    parser.add_argument("--quick", action="store_true", help="fewer arms and rounds")
    parser.add_argument("--seed", type=int, help="repeat a run (default: a fresh seed)")
    args = parser.parse_args()
    for topic in set(args.topic) - set(known):
        parser.error(f"unknown topic {topic!r}; choose from: {', '.join(known)}")
    seed = secrets.randbelow(1_000_000) if args.seed is None else args.seed
    print(f"Seed {seed}{', quick run' if args.quick else ''}.\n")
    wrong = []
    for topic in args.topic or known:
        print(f"running {topic} ...", file=sys.stderr, flush=True)
        start = time.monotonic()
        try:
            for table in importlib.import_module(f"benchmarks.{topic}").run(seed, args.quick):
                print(table.markdown(), flush=True)
        except WrongAnswer as error:
            wrong.append(f"WRONG ANSWER in {topic} (seed {seed}): {error}")
        print(f"{topic} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    for line in wrong:
        print(line, file=sys.stderr)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
