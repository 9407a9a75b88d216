import gzip
import json
import math
import os
import random
import re
import shutil
import signal
import struct
import time
from pathlib import Path

import pytest
from conftest import PATIENCE, ROOT, salvo, start, wait_until

SMALL = "-b cpu --batch-size=32 --norm-group=8 --shuffle-size=512 --validation-positions=64"
LOOP = f"loop {SMALL} --dir=run --shape=1x8 --games=6 --match-games=2 --visits=2 --steps=6"
MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-np", "2")
needs_mpi = pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")


def checkpoint(folder):
    """Its header, and the bytes of its four networks."""
    header, networks = gzip.decompress(Path(folder, "checkpoint").read_bytes()).split(b"\n", 1)
    return json.loads(header), networks


def curve(folder, name="training/policy_loss"):
    return [entry["values"][name] for entry in checkpoint(folder)[0]["history"]]


def weights(folder):
    """The numbers of every float32 tensor of the first network."""

    def varint(data, at):
        end = next(i for i in range(at, at + 10) if data[i] < 128) + 1
        return sum((byte & 127) << 7 * i for i, byte in enumerate(data[at:end])), end

    def walk(data):
        at = 0
        while at < len(data):
            key, at = varint(data, at)
            size, at = varint(data, at) if key & 7 != 5 else (0, at + 4)
            if key & 7 == 2:
                part, at = data[at : at + size], at + size
                is_tensor = key >> 3 == 3 and data[at:] == b"\x20\x04"
                yield from struct.unpack(f"{size // 4}f", part) if is_tensor else walk(part)

    header, networks = checkpoint(folder)
    return list(walk(networks[: header["sections"][0]]))


@pytest.mark.parametrize(
    "flags",
    [
        "--shape=1x8",
        "--shape=a1x8",
        "--shape=t1x8",
        "--shape=t1x8 --optimizer=muon",
        "--shape=1x8 --no-squeeze-excitation --optimizer=sgd",
    ],
)
def test_a_network_learns_and_plays(games, flags):
    every_game = "--shuffle-size=8192"
    output = salvo(
        f"train {SMALL} {flags} {every_game} --dir=run --steps=100 --validation-share=0.2", games
    )
    losses = curve("run", "training/value_loss")
    assert sum(losses[-10:]) < 0.7 * sum(losses[:10])
    assert "Step 100, validation" in output
    assert "Policy accuracy" in Path("run/report.html").read_text()
    assert len(list(Path("run/tensorboard").iterdir())) == 10
    assert "ERROR" not in salvo("-w run/net.pb.gz", input="go nodes 50\nwait\n")


def test_a_network_comes_through_unchanged_without_learning(games):
    salvo(f"train {SMALL} --shape=t1x8 --dir=first --steps=5", games)
    salvo(f"train {SMALL} -w first/net.pb.gz --dir=second --steps=1 --learning-rate=1e-12", games)

    def priors(run):
        script = "position fen 8/2k5/8/8/8/8/5R2/K7 w - - 60 90\ngo nodes 1\nwait\n"
        output = salvo(f"-v -o precision=fp32 -w {run}/net.pb.gz", input=script)
        return sorted(map(float, re.findall(r"\(P: +([\d.]+)", output)))

    assert priors("second") == pytest.approx(priors("first"), abs=0.03)


def test_sixteen_bits_follow_fp32(games):
    for precision in ("fp32", "fp16", "bf16"):
        salvo(
            f"train {SMALL} --shape=1x8 --steps=30 --dir={precision} --precision={precision}", games
        )
        assert curve(precision) == pytest.approx(curve("fp32"), rel=0.02)
        assert (curve(precision) == curve("fp32")) == (precision == "fp32")
    salvo(
        f"train {SMALL} --shape=1x8 --steps=2 --dir=big --precision=fp16 --policy-weight=1000",
        games,
    )
    assert curve("big", "run/loss_scale")[-1] < curve("fp16", "run/loss_scale")[-1]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_the_same_command_resumes(games, how):
    command = f"train {SMALL} --shape=1x8 --dir=run --checkpoint-steps=5 --data={games}"
    process = start(f"{command} --steps=100000")
    wait_until(Path("run/checkpoint").exists)
    process.send_signal(how)
    assert process.wait(PATIENCE) == (130 if how == signal.SIGINT else -how)
    step = checkpoint("run")[0]["step"]
    assert f"Resuming after step {step}" in salvo(f"{command} --steps={step + 3}")
    assert checkpoint("run")[0]["step"] == step + 3
    assert "--shape was '1x8'" in salvo(f"{command} --shape=2x8", status=1)


def test_a_run_does_not_overwrite_a_network(games):
    shutil.copy(ROOT / "networks/salvo.pb.gz", "net.pb.gz")
    for command in (f"train --data={games}", "loop"):
        assert "named twice" in salvo(f"{command} --dir=. --weights=net.pb.gz", status=1)


def test_a_checkpoint_of_version_1_resumes(games):
    Path("run").mkdir()
    shutil.copy(ROOT / "tests/commands/checkpoint-v1.gz", "run/checkpoint")
    before = weights("run")
    salvo(f"train {SMALL} -w unused --dir=run --steps=3 --learning-rate=1e-4", games)
    assert len(curve("run")) == 3
    assert (
        sorted(abs(a - b) for a, b in zip(before, weights("run"), strict=True))[
            len(before) * 9 // 10
        ]
        < 1e-3
    )


def test_a_loss_that_is_not_finite_keeps_the_last_checkpoint(games):
    command = f"train {SMALL} --shape=1x8 --dir=run --data={games}"
    salvo(f"{command} --steps=3")
    saved = {name: Path("run", name).read_bytes() for name in ("checkpoint", "net.pb.gz")}
    reckless = f"{command} --steps=50 --learning-rate=1e30 --change-settings"
    assert "not finite at step" in salvo(reckless, status=1)
    assert all(Path("run", name).read_bytes() == data for name, data in saved.items())


@needs_mpi
def test_two_ranks_end_with_the_weights_of_one(games):
    command = f"train {SMALL} --shape=1x8 --steps=8 --optimizer=sgd -t 1 --data={games}"
    salvo(f"{command} --dir=one")
    salvo(f"{command} --dir=two", launcher=MPIRUN)
    salvo(f"{command} --dir=narrow --narrow-sums", launcher=MPIRUN)
    assert len(weights("one")) > 300_000
    # Mostly a millionth, but rounding can tip a ReLU.
    salvo(f"{command} --dir=start --learning-rate=1e-12")
    way = math.dist(weights("one"), weights("start"))
    assert math.dist(weights("one"), weights("two")) < 0.03 * way
    assert curve("narrow") == pytest.approx(curve("one"), rel=0.01)
    assert curve("narrow") != curve("two")
    assert "Resuming after step 8" in salvo(f"{command} --dir=two --steps=9")


@needs_mpi
def test_ranks_share_out_the_games():
    command = "selfplay -b trivial --visits=4 --games=5 --seed=3 --nncache=0"
    assert salvo(f"{command} --dir=two", launcher=MPIRUN).count("tournamentstatus") == 1
    salvo(f"{command} --dir=one")
    played = [sorted(file.read_text() for file in Path(run).iterdir()) for run in ("one", "two")]
    assert played[0] == played[1]
    assert "salvo: rank" in salvo(f"{command} -b cpu -w {__file__}", launcher=MPIRUN, status=1)


@needs_mpi
@pytest.mark.parametrize(
    ("variables", "alone"),
    [
        ("PMI_SIZE=2", False),
        ("SLURM_STEP_NUM_TASKS=2", False),
        ("SLURM_STEP_NUM_TASKS=2 SLURM_PTY_PORT=1 SLURM_PROCID=0", True),
        ("SLURM_STEP_NUM_TASKS=2 SLURM_PTY_PORT=1 SLURM_PROCID=0 PMI_SIZE=2", True),
        ("SLURM_STEP_NUM_TASKS=2 SLURM_PTY_PORT=1 SLURM_PROCID=1", False),
        ("SLURM_STEP_NUM_TASKS=4 SLURM_PTY_PORT=1 PMI_SIZE=2 MPI_LOCALNRANKS=2", False),
    ],
)
def test_a_rank_without_its_fellows_stops_but_an_interactive_shell_runs_alone(variables, alone):
    command = "selfplay -b trivial --visits=4 --games=1 --nncache=0"
    output = salvo(command, launcher=("env", *variables.split()), status=0 if alone else 1)
    assert ("tournamentstatus" if alone else "sees only one of the 2 ranks") in output


@needs_mpi
def test_killing_a_rank_ends_the_job_and_the_next_start_resumes():
    job = start(f"{LOOP} --generations=1000", launcher=MPIRUN)
    wait_until(Path("run/generation-0001/summary.json").exists)
    children = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
    os.kill(int(children[-1]), signal.SIGKILL)
    assert "signal 9" in job.communicate(timeout=PATIENCE)[1]
    done = len(list(Path("run").glob("*/summary.json")))
    assert f"Generation {done}: " in salvo(f"{LOOP} --generations={done}")


def test_twenty_kills_lose_nothing():
    moments = random.Random(1)
    finished = {}
    for _ in range(20):
        process = start(f"{LOOP} --generations=1000")
        wait_until(Path("run/report.html").exists)
        time.sleep(moments.uniform(0, 0.4))
        process.kill()
        assert process.wait() == -signal.SIGKILL, process.stderr.read()
        for file in Path("run").glob("generation-*/*/game_*.pgn"):
            assert finished.setdefault(file, file.stat().st_mtime_ns) == file.stat().st_mtime_ns
        for file in Path("run").glob("**/net.pb.gz"):
            gzip.decompress(file.read_bytes())
    done = len(list(Path("run").glob("*/summary.json")))
    salvo(f"{LOOP} --generations={done}")
    assert f"Games           : {6 * done}\n" in salvo("data run")
    assert checkpoint("run/training")[0]["step"] == 6 * done
    assert Path("run/report.html").read_text().count("<tr>") == 1 + done


def test_reference_benchmarks_compare():
    flags = "--shapes=1x8 --seconds=0.01 --json --price-per-hour=2"
    for name, command in (("a", "benchmark"), ("b", "train --benchmark --batch-size=8")):
        record, _ = json.JSONDecoder().raw_decode(salvo(f"{command} {flags}"))
        result = record["results"][0]
        work = 1e6 * 120 * 800 if name == "a" else 1e5 * 4096
        assert result["cost"] == pytest.approx(2 * work / result["positions_per_second"] / 3600)
        Path(name).write_text("\ufeff" + json.dumps(record))
    table = salvo("compare a b a")
    assert re.search(r"inference 1x8, cpu fp32 .*\| +\| .*\(1\.00x\)", table)
    assert "training 1x8" in table
    Path("c").write_text("[]")
    assert "cannot read 'c'" in salvo("compare a c", status=1)
