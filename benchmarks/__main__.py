"""Print the table of speed ratios: `python -m benchmarks [MODULE...]`, such as `predicates`."""

import importlib
import sys
from pathlib import Path

from benchmarks.harness import Case, Timing, measure


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def row(case: Case, timing: Timing) -> str:
    target = ""
    if case.target:
        target = f"{case.target:.2g} {'met' if timing.ratio >= case.target else '**missed**'}"
    cells = [case.work, duration(timing.ours), case.against, duration(timing.theirs)]
    return f"| {' | '.join(cells)} | {timing.ratio:.2f} | {target} | {timing.peak_mb:.1f} |"


def main() -> None:
    found = sorted(
        path.stem.removeprefix("speed_") for path in Path(__file__).parent.glob("speed_*.py")
    )
    for name in sys.argv[1:] or found:
        module = importlib.import_module(f"benchmarks.speed_{name}")
        print(f"\n### {module.__doc__.splitlines()[0].rstrip('.')}\n")
        print("| work | ours | against | theirs | ratio | target | peak MB |")
        print("| --- | --: | --- | --: | --: | --- | --: |")
        for case in module.cases():
            print(row(case, measure(case)), flush=True)


if __name__ == "__main__":
    main()
