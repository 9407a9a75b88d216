#!/usr/bin/env python3
"""Times Salvo's cpu backend beside lc0's fastest CPU backend, on one thread each.

A survey tries every backend that the given lc0 binaries have, at every batch size. The leaders are
then timed in alternating rounds, and the median ratio to lc0's best is reported for each
precision, with the share of the core's measured peak multiply-add rate.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

BATCH_SIZES = (1, 4, 12, 24, 64)
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
AVX2_ONLY = {"ONEDNN_MAX_CPU_ISA": "AVX2", "OPENBLAS_CORETYPE": "Haswell"}
MEAN_MS_COLUMN = 2
MEDIAN_COLUMN = 6
# A single timing is noisy, so the survey does not get the last word on which of lc0's is best.
LC0_FINALISTS = 3


@dataclass(frozen=True)
class Setup:
    program: Path
    backend: str
    options: str
    batch: int

    def __str__(self) -> str:
        return f"{self.program} {self.backend} {self.options}".strip()


Rates = dict[Setup, float]


def backendbench(
    setup: Setup, network: Path, evaluations: float, *flags: str
) -> tuple[list[str], str]:
    """The cells of the one row, or none if the setup does not run, and the notices."""
    result = subprocess.run(
        [
            str(setup.program.absolute()),
            "backendbench",
            f"--weights={network}",
            f"--backend={setup.backend}",
            f"--backend-opts={setup.options}",
            "--threads=1",
            f"--batches={max(4, round(evaluations / setup.batch))}",
            f"--start-batch-size={setup.batch}",
            f"--max-batch-size={setup.batch}",
            *flags,
        ],
        env=os.environ | ONE_THREAD,
        capture_output=True,
        text=True,
        check=False,
    )
    for line in result.stdout.splitlines():
        cells = line.split(",")
        if cells[0].strip() == str(setup.batch):
            return cells, result.stderr
    return [], result.stderr


def measure(setup: Setup, network: Path, evaluations: float) -> float:
    """Evaluations a second in the median batch, or 0 if the setup does not run."""
    cells, _ = backendbench(setup, network, evaluations)
    return float(cells[MEDIAN_COLUMN]) if cells else 0.0


def precision_and_peak(setup: Setup, network: Path) -> tuple[str, float]:
    """What Salvo computes in, and its evaluations a second at the peak multiply-add rate."""
    cells, notices = backendbench(setup, network, 1, "--peak")
    chosen = re.search(r"\) in (\w+)", notices)
    if not cells or not chosen:
        sys.exit(notices)
    return chosen[1], 1000 * setup.batch / float(cells[MEAN_MS_COLUMN]) / float(cells[-1])


def lc0_setups(programs: list[Path], batch: int) -> list[Setup]:
    """Only `blas` differs between builds, so the other backends come from the first."""
    onednn = f"batch={batch},steps=1,threads=1"
    return [
        *(Setup(program, "blas", "", batch) for program in programs),
        Setup(programs[0], "eigen", "", batch),
        Setup(programs[0], "onednn", f"{onednn},winograd=false", batch),
        Setup(programs[0], "onednn", f"{onednn},winograd=true", batch),
    ]


def survey(setups: list[Setup], network: Path, seconds: float) -> Rates:
    """Drops a backend from larger batches once it is under half as fast as another."""
    rates: Rates = {}
    outclassed: set[tuple[Path, str]] = set()
    for setup in setups:
        if (setup.program, setup.backend) in outclassed:
            continue
        guess = max(rates.values(), default=0.0) or measure(setup, network, 4)
        if rate := measure(setup, network, seconds * guess):
            print(f"  {setup}, batch {setup.batch}: {rate:.0f}", file=sys.stderr)
            rates[setup] = rate
            if setup.batch >= 12 and setup.backend != "onednn" and rate < guess / 2:
                outclassed.add((setup.program, setup.backend))
    return rates


def leaders(rates: Rates, count: int, largest_batch: int) -> Rates:
    eligible = [setup for setup in rates if setup.batch <= largest_batch]
    return {setup: rates[setup] for setup in sorted(eligible, key=rates.__getitem__)[-count:]}


def duel(ours: Rates, theirs: Rates, network: Path, rounds: int, seconds: float) -> None:
    """Prints a row for each of our setups."""
    timings: dict[Setup, list[float]] = {setup: [] for setup in ours | theirs}
    for _ in range(rounds):
        for setup, rate in (ours | theirs).items():
            timings[setup].append(measure(setup, network, seconds * rate))
    median = {setup: statistics.median(rates) for setup, rates in timings.items()}
    lc0 = max(theirs, key=median.__getitem__)
    for salvo in ours:
        precision, peak = precision_and_peak(salvo, network)
        ratios = [a / b for a, b in zip(timings[salvo], timings[lc0], strict=True)]
        print(
            f"| {network.name} | {precision}{' (auto)' if 'auto' in salvo.options else ''} "
            f"| {median[salvo]:.0f} ({salvo.batch}) | {median[salvo] / peak:.0%} "
            f"| {median[lc0]:.0f} ({lc0.batch}) | {statistics.median(ratios):.2f} "
            f"| {min(ratios):.2f} to {max(ratios):.2f} | {lc0} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="+", type=Path)
    parser.add_argument("--lc0", action="append", required=True, type=Path, help="may be repeated")
    parser.add_argument("--salvo", default=Path(__file__).parent / "../build/salvo", type=Path)
    parser.add_argument("--salvo-opts", default="", help="backend options, such as isa=avx2")
    parser.add_argument("--lc0-backends", nargs="+", default=("blas", "eigen", "onednn"))
    parser.add_argument("--precisions", nargs="+", default=("auto", "fp32"))
    parser.add_argument("--avx2", action="store_true", help="holds both sides' products to AVX2")
    parser.add_argument("--best-only", action="store_true", help="leaves out batch 1")
    parser.add_argument("--batch-sizes", nargs="+", default=BATCH_SIZES, type=int)
    parser.add_argument("--rounds", default=5, type=int)
    parser.add_argument("--seconds", default=1.0, type=float, help="for each measurement")
    args = parser.parse_args()
    for path in [args.salvo, *args.lc0, *args.networks]:
        if not path.is_file():
            parser.error(f"{path} is not a file")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    backends = set(args.lc0_backends)
    if args.avx2:
        backends.discard("eigen")  # Its instruction set is fixed when lc0 is compiled.
        os.environ.update(AVX2_ONLY)
    options = ",".join(filter(None, [args.salvo_opts, "isa=avx2" if args.avx2 else ""]))

    print(
        "| Network | Mode | Salvo (batch) | Of peak | lc0 (batch) | Ratio | Range | lc0's setup |"
    )
    print("|---|---|---|---|---|---|---|---|", flush=True)
    sizes = sorted(set(args.batch_sizes) if args.best_only else {1, *args.batch_sizes})
    for network in args.networks:
        ours = [
            survey(
                [Setup(args.salvo, "cpu", f"precision={mode},{options}", size) for size in sizes],
                network,
                args.seconds / 2,
            )
            for mode in args.precisions
        ]
        theirs = survey(
            [s for size in sizes for s in lc0_setups(args.lc0, size) if s.backend in backends],
            network,
            args.seconds / 2,
        )
        if not all(ours) or not theirs:
            sys.exit(f"{'lc0' if all(ours) else 'Salvo'} cannot run {network}")
        for largest in sizes[-1:] if args.best_only else (1, sizes[-1]):
            best = {k: v for rates in ours for k, v in leaders(rates, 1, largest).items()}
            duel(best, leaders(theirs, LC0_FINALISTS, largest), network, args.rounds, args.seconds)


if __name__ == "__main__":
    main()
