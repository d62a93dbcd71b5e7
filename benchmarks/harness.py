"""What the benchmarks share: timing beside a peer, peak memory, and tables in the docs."""

import argparse
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"

# VmHWM, unlike ru_maxrss, does not inherit the parent's peak.
_PRINT_PEAK = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def best_time(work: Callable[[], object], repeats: int = 3, enough: float = 4.0) -> float:
    """Give the least of several timings, stopping early once `enough` seconds are spent."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < enough:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(program: str) -> float:
    """Run a Python program in a fresh process and give its peak resident memory (Linux)."""
    command = [sys.executable, "-c", program + _PRINT_PEAK]
    done = subprocess.run(
        command, capture_output=True, text=True, check=True, cwd=Path(__file__).parent
    )
    return int(done.stdout.split()[-1]) / 1024


def run_parts(*parts: Callable[[Path], None]) -> None:
    """Be a script's command line: a data folder, then the parts to run, or else all."""
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path, help="the folder of benchmark data")
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(named)}")
    arguments = parser.parse_args()
    for name in arguments.parts or named:
        named[name](arguments.data)


def publish(page: str, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table, and put it between `<!-- name -->` and `<!-- /name -->` in a docs page."""
    lines = [header, ["---"] * len(header), *rows]
    table = "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
    print(f"\n{name}\n{table}", flush=True)
    path = DOCS / page
    block = re.compile(f"(<!-- {name} -->\n).*?(<!-- /{name} -->)", re.DOTALL)
    text, found = block.subn(lambda m: f"{m[1]}{table}\n{m[2]}", path.read_text())
    if not found:
        raise SystemExit(f"{path} has no <!-- {name} --> block")
    path.write_text(text)
