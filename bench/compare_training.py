#!/usr/bin/env python3
"""Times Salvo's training on the processor beside PyTorch's, on the same towers and threads.

Both take whole AdamW steps on positions that are already in memory. PyTorch gets the better of its
two memory layouts, and of the batch sizes given. Run it with a Python that has PyTorch.
"""

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path

import torch
from torch.nn import functional

Weights = dict[str, torch.Tensor]


def new_weights(blocks: int, width: int) -> Weights:
    """With the names and sizes that `salvo train --shape` gives them."""
    weights: Weights = {}

    def layer(name: str, outputs: int, *inputs: int, normalised: bool = False) -> None:
        weights[f"{name}/weights"] = 0.02 * torch.randn(outputs, *inputs)
        weights[f"{name}/{'betas' if normalised else 'biases'}"] = torch.zeros(outputs)
        if normalised:
            weights[f"{name}/gammas"] = torch.ones(outputs)

    layer("input", width, 112, 3, 3, normalised=True)
    for block in range(blocks):
        for conv in ("conv1", "conv2"):
            layer(f"residual/{block}/{conv}", width, width, 3, 3, normalised=True)
        layer(f"residual/{block}/se/squeeze", min(width // 4, 32), width)
        layer(f"residual/{block}/se/excite", 2 * width, min(width // 4, 32))
    layer("policy/conv1", width, width, 3, 3, normalised=True)
    layer("policy/conv", 80, width, 3, 3)
    for head, channels, outputs in (("value", 32, 3), ("moves_left", 8, 1)):
        layer(f"{head}/conv", channels, width, 1, 1, normalised=True)
        layer(f"{head}/fc1", 128, 64 * channels)
        layer(f"{head}/fc2", outputs, 128)
    return weights


def forward(weights: Weights, x: torch.Tensor) -> list[torch.Tensor]:
    """The policy's planes, the value's logits, and the moves left."""

    def conv(name: str, x: torch.Tensor) -> torch.Tensor:
        biases = weights.get(f"{name}/biases")
        x = functional.conv2d(x, weights[f"{name}/weights"], biases, padding="same")
        if biases is not None:
            return x
        gammas, betas = weights[f"{name}/gammas"], weights[f"{name}/betas"]
        return functional.batch_norm(x, None, None, gammas, betas, training=True)

    def dense(name: str, x: torch.Tensor) -> torch.Tensor:
        return functional.linear(x, weights[f"{name}/weights"], weights[f"{name}/biases"])

    def summary(head: str) -> torch.Tensor:
        return dense(
            f"{head}/fc2", dense(f"{head}/fc1", conv(f"{head}/conv", x).relu_().flatten(1)).relu_()
        )

    x = conv("input", x).relu_()
    for block in range(sum(name.endswith("conv2/weights") for name in weights)):
        scope = f"residual/{block}"
        y = conv(f"{scope}/conv2", conv(f"{scope}/conv1", x).relu_())
        excited = dense(f"{scope}/se/excite", dense(f"{scope}/se/squeeze", y.mean((2, 3))).relu_())
        gates, shifts = excited[:, :, None, None].chunk(2, 1)
        x = (torch.addcmul(shifts, y, gates.sigmoid()) + x).relu_()
    policy = conv("policy/conv", conv("policy/conv1", x).relu_())
    return [policy.flatten(1), summary("value"), summary("moves_left").relu()]


def time_pytorch(shape: str, batch: int, layout: torch.memory_format, seconds: float) -> float:
    weights = {
        name: (
            tensor.contiguous(memory_format=layout) if tensor.dim() == 4 else tensor
        ).requires_grad_()
        for name, tensor in new_weights(*map(int, shape.split("x"))).items()
    }
    optimizer = torch.optim.AdamW(weights.values(), lr=1e-4, fused=True)
    planes = torch.rand(batch, 112, 8, 8).round().contiguous(memory_format=layout)
    moves, results = torch.randint(5120, (batch,)), torch.randint(3, (batch,))
    ends: list[float] = []
    while len(ends) < 2 or ends[-1] - ends[0] < seconds:
        policy, value, moves_left = forward(weights, planes)
        optimizer.zero_grad()
        loss = functional.cross_entropy(policy, moves) + functional.cross_entropy(value, results)
        (loss + functional.huber_loss(moves_left, torch.ones(batch, 1))).backward()
        optimizer.step()
        ends.append(time.perf_counter())
    return batch * (len(ends) - 1) / (ends[-1] - ends[0])


def time_salvo(args: argparse.Namespace, shape: str) -> float:
    flags = f"train --benchmark --json -b cpu --shape={shape} --seconds={args.seconds}"
    command = [args.salvo, *flags.split(), f"--threads={args.threads}"]
    output = subprocess.run(command, check=True, capture_output=True).stdout
    return float(json.loads(output)["results"][0]["positions_per_second"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=("6x64", "10x128"))
    parser.add_argument("--salvo", default=Path(__file__).parent / "../build/salvo", type=Path)
    parser.add_argument("--batch-sizes", nargs="+", default=(64, 256), type=int)
    parser.add_argument("--threads", default=1, type=int)
    parser.add_argument("--rounds", default=3, type=int)
    parser.add_argument("--seconds", default=1.0, type=float, help="for each measurement")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    print("| Network | Salvo | PyTorch (batch) | Ratio | Range |\n|---|---|---|---|---|")
    for shape in args.shapes:
        layouts = (torch.contiguous_format, torch.channels_last)
        setups = [(batch, layout) for batch in args.batch_sizes for layout in layouts]
        batch, layout = max(setups, key=lambda s: time_pytorch(shape, s[0], s[1], args.seconds))
        pairs = [
            (time_salvo(args, shape), time_pytorch(shape, batch, layout, args.seconds))
            for _ in range(args.rounds)
        ]
        ours, theirs = (statistics.median(rates) for rates in zip(*pairs, strict=True))
        ratios = [a / b for a, b in pairs]
        print(
            f"| {shape} | {ours:.0f} | {theirs:.0f} ({batch}) "
            f"| {statistics.median(ratios):.2f} | {min(ratios):.2f} to {max(ratios):.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
