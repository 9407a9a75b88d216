#!/usr/bin/env python3
"""Predicts tensor-core's speed for a transformer on a GeForce card, beside lc0's cuda-fp16.

Nothing is measured on a card. The launches, their products and the memory that they touch come from
the compiled backend, run on the emulated GPU. Each launch then costs the longest of its arithmetic,
its traffic with the card's memory and its traffic with the second-level cache. The model is first
checked against published speeds, and the program fails if it misses any by too much.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Card:
    """From NVIDIA's white papers, at the boost clock."""

    name: str
    multiprocessors: int
    fp16_teraflops: float  # With fp16 sums. fp32 sums halve it, and int8 doubles it.
    memory_gb_a_second: float
    cache_mb: float
    watts: float


RTX_4090 = Card("RTX 4090", 128, 330.3, 1008, 72, 450)
RTX_5080 = Card("RTX 5080", 84, 225.1, 960, 64, 360)
RTX_5090 = Card("RTX 5090", 170, 419.0, 1792, 96, 575)


@dataclass(frozen=True)
class Assumptions:
    share_of_peak_rate: float = 0.9
    # A card's power limit holds dense fp16 below its peak. This is the one number that is fitted to
    # the published speeds: without it, the model is up to 45% too fast for a 5090.
    teraflops_a_watt: float = 0.52
    share_of_bandwidth: float = 0.9
    usable_share_of_cache: float = 0.75
    cache_gb_a_multiprocessor: float = 35  # About 4.5 TB/s on a 4090.
    launch_seconds: float = 3e-6  # Within a graph, with the ramps at either end.


@dataclass(frozen=True)
class Launch:
    name: str
    aside: bool  # Whether it runs on the second stream.
    product: tuple[int, ...]  # Rows, depth and outputs, if it has one.
    touches: tuple[tuple[int, int], ...]  # The address and bytes of all that it reads or writes.


FP32_SUMS = "products=cutlass,accumulate=fp32"
FP16_SUMS = "products=cutlass,accumulate=fp16"
INT8 = FP16_SUMS + ",precision=int8-all"
# The sums of the smallest tile that a library would spread a product over.
SUMS_OF_A_BLOCK = 64 * 64
LARGEST_MISS = 0.2


@dataclass(frozen=True)
class Lister:
    program: Path
    shape: str

    @cache  # noqa: B019
    def salvo(self, batch: int, options: str) -> tuple[Launch, ...]:
        command = [str(self.program), self.shape, str(batch), options]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        records = [json.loads(line) for line in output.splitlines()]
        if unknown := {record["name"] for record in records if "unknown" in record}:
            sys.exit(f"The model is for transformers, and does not know {', '.join(unknown)}")
        return tuple(
            Launch(
                r["name"], r["aside"], tuple(r.get("product", ())), tuple(map(tuple, r["touches"]))
            )
            for r in records
        )

    def lc0(self, batch: int) -> list[Launch]:
        """Salvo's launches on cuBLAS, on one stream, with a pass for the biases of Q, K and V."""
        launches = []
        for launch in self.salvo(batch, "products=cublas,accumulate=fp16"):
            if launch.name == "MmaAttention":
                launches.append(Launch("Biases", False, (), launch.touches[:1] * 2))
            launches.append(replace(launch, aside=False))
        return launches

    def partly_int8(self, batch: int) -> list[Launch]:
        """With each second feed-forward layer, the only ones that narrow, left in fp16."""
        launches = list(self.salvo(batch, INT8))
        for i, launch in enumerate(launches):
            if "Int8" in launch.name and launch.product[1] > launch.product[2]:
                operands = tuple((address, 2 * size) for address, size in launch.touches[:2])
                launches[i] = replace(
                    launch, name="Fp16Sums", touches=operands + launch.touches[2:]
                )
        return launches


class Cache:
    """Holds whole tensors, and drops the one that was touched longest ago."""

    def __init__(self, capacity: float) -> None:
        self.capacity = capacity
        self.held: dict[int, int] = {}

    def missed_bytes(self, launch: Launch) -> int:
        # A tensor that is changed in place is read, and later written back, if it was not held.
        missed = sum(size for address, size in launch.touches if address not in self.held)
        for address, size in launch.touches:
            self.held.pop(address, None)
            self.held[address] = size
        while sum(self.held.values()) > self.capacity:
            del self.held[next(iter(self.held))]
        return missed


def arithmetic_seconds(launch: Launch, card: Card, assumed: Assumptions) -> float:
    if not launch.product:
        return 0
    rows, depth, outputs = launch.product
    int8 = "Int8" in launch.name
    peak = card.fp16_teraflops * (1 if int8 or "Fp16Sums" in launch.name else 0.5)
    teraflops = min(peak * assumed.share_of_peak_rate, card.watts * assumed.teraflops_a_watt)
    return 2 * rows * depth * outputs / (1e12 * teraflops * (2 if int8 else 1))


def busy_share(launch: Launch, card: Card) -> float:
    """Of the multiprocessors. A small product leaves the others to another stream."""
    if not launch.product:
        return 1
    rows, _, outputs = launch.product
    return min(1, max(1, rows * outputs / SUMS_OF_A_BLOCK) / card.multiprocessors)


def evaluations_a_second(
    launches: Sequence[Launch], batch: int, card: Card, assumed: Assumptions
) -> float:
    held = Cache(1e6 * card.cache_mb * assumed.usable_share_of_cache)
    memory_rate = 1e9 * card.memory_gb_a_second * assumed.share_of_bandwidth
    cache_rate = 1e9 * assumed.cache_gb_a_multiprocessor * card.multiprocessors
    seconds = 0.0
    for launch in launches:
        arithmetic = arithmetic_seconds(launch, card, assumed)
        touched = sum(size for _, size in launch.touches)
        traffic = max(held.missed_bytes(launch) / memory_rate, touched / cache_rate)
        # Beside a large product, a launch costs the work that it does, but none of its waiting.
        if launch.aside:
            seconds += max(arithmetic, traffic)
        else:
            seconds += max(arithmetic / busy_share(launch, card), traffic) + assumed.launch_seconds
    return batch / seconds


def check_against_published(program: Path, assumed: Assumptions) -> bool:
    """The speeds are BT4's, from the benchmarks of mooskagh/lczero-triton and lucario6607/lc0.

    lc0ex fuses its kernels much as Salvo does, so Salvo's launches stand for its own.
    """
    bt4 = Lister(program, "bt4")
    published = [
        ("lc0 cuda-fp16", RTX_5090, 169, 13295, bt4.lc0(169)),
        ("lc0ex, fp32 sums", RTX_5090, 169, 10003, bt4.salvo(169, FP32_SUMS)),
        ("lc0ex, fp16 sums", RTX_5090, 169, 13560, bt4.salvo(169, FP16_SUMS)),
        ("lc0ex on CUTLASS", RTX_5080, 84, 10360, bt4.salvo(84, FP16_SUMS)),
        ("lc0ex on CUTLASS, int8", RTX_5080, 84, 13775, bt4.partly_int8(84)),
    ]
    print("| BT4 | Card, batch | Published | Model | Error |\n|---|---|---|---|---|")
    errors = []
    for name, card, batch, speed, launches in published:
        model = evaluations_a_second(launches, batch, card, assumed)
        errors.append(model / speed - 1)
        print(f"| {name} | {card.name}, {batch} | {speed:,} | {model:,.0f} | {errors[-1]:+.0%} |")
    return max(map(abs, errors)) <= LARGEST_MISS


def predict(lister: Lister, batch: int, assumed: Assumptions) -> None:
    rivals = lister.lc0(batch)
    modes = {
        "lc0 cuda-fp16": rivals,
        "fp32 sums": lister.salvo(batch, FP32_SUMS),
        "fp16 sums": lister.salvo(batch, FP16_SUMS),
        "int8 but for the second feed-forward layers": lister.partly_int8(batch),
        "int8": lister.salvo(batch, INT8),
    }
    theirs = evaluations_a_second(rivals, batch, RTX_4090, assumed)
    title = f"{lister.shape}, {RTX_4090.name}, batch {batch}"
    print(f"\n| {title} | Launches | MB a position | Predicted | Ratio |")
    print("|---|---|---|---|---|")
    for name, launches in modes.items():
        megabytes = sum(size for launch in launches for _, size in launch.touches) / batch / 1e6
        speed = evaluations_a_second(launches, batch, RTX_4090, assumed)
        cells = f"{len(launches)} | {megabytes:.1f} | {speed:,.0f} | {speed / theirs:.2f}"
        print(f"| {name} | {cells} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lister", type=Path, default=Path("build-test/tests/list-launches"))
    parser.add_argument("--shape", default="bt4")
    parser.add_argument("--batch", type=int, nargs="+", default=[64, 256])
    arguments = parser.parse_args()
    agrees = check_against_published(arguments.lister, Assumptions())
    for batch in arguments.batch:
        predict(Lister(arguments.lister, arguments.shape), batch, Assumptions())
    if not agrees:
        sys.exit(f"The model misses a published speed by over {LARGEST_MISS:.0%}")


if __name__ == "__main__":
    main()
