"""lc0's files, flags and modes, and faults that its users have met."""

import gzip
import re
import time
from pathlib import Path

import chess
import pytest
from conftest import ROOT, salvo

START = {move.uci() for move in chess.Board().legal_moves}


def test_the_config_file_ranks_between_defaults_and_flags():
    config = Path("config_home/lc0/lc0.config")
    config.parent.mkdir(parents=True)
    config.write_text(
        "\ufeff# Mine\r\n\r\n --Threads = 3 \r\nshow-wdl\r\nmultipv=4\r\ntask-workers=2"
    )
    output = salvo("--multipv=5", input="uci\n")
    for line in (
        "Threads type spin default 3",
        "WDL type check default true",
        "PV type spin default 5",
    ):
        assert line in output
    assert output.count("TaskWorkers has no effect") == 1
    assert "Threads type spin default 0" in salvo("--config=", input="uci\n")
    config.write_text("node-limit=7")
    assert "NodeLimit type spin default 7" in salvo("classic", input="uci\n")
    config.write_text("threads=3\nWeightsFile=x\n")
    assert "line 2: Unknown command line flag: --WeightsFile; did you mean '--weights'?" in salvo(
        "", status=1
    )
    assert "no config file 'absent'" in salvo("-c absent", status=1)


@pytest.mark.parametrize(
    ("arguments", "meant"),
    [
        ("--thraeds=2", "--threads"),
        ("-b cudnn-fp61", "cudnn-fp16"),
        ("analyze", "analyse"),
        ("bench -o backend=cuda-aut", "cuda-auto"),
        ("train --batchsize=2", "--batch-size"),
    ],
)
def test_a_mistyped_word_gets_a_suggestion(arguments, meant):
    assert f"did you mean '{meant}'?" in salvo(arguments, status=1)


def test_so_does_one_in_a_session():
    output = salvo("-b cpu -o precison=fp32", input="setoption name MultiVP value 2\nisready\n")
    assert "did you mean 'MultiPV'?" in output
    assert "did you mean 'precision'?" in output


def test_it_offers_every_option_of_lc0(shared):
    tables = (shared / "../compat.md").read_text().split("## 2.")[1].split("## 3.")[0]
    cells = re.findall(r"^\| ([^|]+) \|", tables, re.MULTILINE)
    names = {name for cell in cells if cell != "UCI name" for name in re.findall(r"[A-Z]\w+", cell)}
    offered = set(re.findall(r"option name (\w+) type", salvo("", input="uci\n")))
    assert len(names) > 80
    assert names <= offered


def test_the_option_reference_is_up_to_date():
    assert salvo("options") == (ROOT / "docs/options.md").read_text()


def test_the_modes_without_a_search(converse):
    hanging = "position fen 4k3/8/8/3q4/4P3/8/8/4K3 w; go movetime 100000"
    assert " nodes 1 " in converse("policyhead").ask(hanging)[-2]
    lines = converse("valuehead", "-b", "trivial", "-v").ask(hanging)
    assert lines[-1].startswith("bestmove e4d5")
    assert set(re.findall(r"string [a-h]\d.* N: +(\d+)", "\n".join(lines))) == {"1"}


def test_fens_that_are_short_or_claim_too_much(converse):
    engine = converse("-b", "trivial")
    for fen, count in (
        ("4k3/8/8/8/8/8/8/R3K3 w KQ - 0 1", 16),
        ("4k3/8/8/8/8/8/8/R2K3R w KQ", 24),
        ("4k3/8/8/3pP3/8/8/8/4K3 w - d6", 7),
    ):
        assert engine.ask(f"position fen {fen}; go perft 1", "Nodes")[-1].endswith(f" {count}")


def test_it_moves_whatever_the_clock_or_the_limit(converse):
    engine = converse()
    for go in (
        "wtime 40 btime 40",
        "wtime 150 btime 150 winc 2000 binc 2000",
        "wtime -50 btime -50",
        "wtime 1000 btime 1000 movestogo 1",
        "nodes 0",
        "movetime 0",
        "depth 0",
        "infinite; stop",
        "nodes 5000000000; stop",
        "wtime 3000000000 btime 3000000000; stop",
    ):
        assert engine.move(f"go {go}") in START


def test_kept_visits_do_not_end_a_search_at_once(converse):
    engine = converse("-b", "trivial", "--move-overhead=0")
    line = engine.ask("go nodes 100000")[-2].split(" pv ")[1].split()
    began = time.monotonic()
    engine.ask(f"position startpos moves {line[0]} {line[1]}; go wtime 20000 btime 20000")
    assert time.monotonic() - began > 0.05


def test_pondering_gets_one_legal_move_for_each_go(converse):
    engine = converse("-b", "trivial")
    engine.send("setoption name Ponder value true")
    for _ in range(200):
        engine.send(
            "position startpos moves e2e4 e7e5; go ponder wtime 1000 btime 1000; stop; "
            "position startpos moves e2e4 c7c5; go nodes 5"
        )
        for reply in ("e5", "c5"):
            board = chess.Board()
            for move in ("e4", reply):
                board.push_san(move)
            board.push_uci(engine.move(""))
    engine.send("go ponder movetime 20")
    time.sleep(0.2)
    assert not any("bestmove" in line for line in engine.ask("isready", "readyok"))
    assert engine.move("ponderhit") != "0000"


def test_networks_under_any_name(converse):
    network = (ROOT / "networks/salvo.pb.gz").read_bytes()
    Path("plain").write_bytes(gzip.decompress(network))
    Path("half").write_bytes(network[: len(network) // 2])
    Path("zipped").write_bytes(network)
    Path("link").symlink_to("zipped")
    for name, loads in (
        ("plain", True),
        ("zipped", True),
        ("link", True),
        ("half", False),
        (".", False),
    ):
        lines = converse("-w", name).ask("go nodes 1")
        assert any(f"cannot load the network '{name}'" in line for line in lines) != loads
        assert lines[-1].split()[1] in (START if loads else ["0000"])


def test_the_most_lopsided_position_and_the_largest_batch(converse):
    fen = "R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w - - 0 1"
    lines = converse("-v").ask(f"position fen {fen}; go nodes 1000")
    assert not re.search("nan|2147483648", "".join(lines))
    assert chess.Move.from_uci(lines[-1].split()[1]) in chess.Board(fen).legal_moves
    assert "searched  : 3000" in salvo(
        "benchmark --num-positions=1 --nodes=3000 --movetime=-1 --minibatch-size=1024"
    )


def test_the_built_in_network_knows_some_chess(converse):
    engine = converse("-t", "1")
    assert engine.move("position startpos moves e2e4 e7e5 g1f3 d8h4; go nodes 1") == "f3h4"
    fork = "r3k3/ppp2ppp/8/3N4/8/8/PPP2PPP/6K1 w - - 0 1"
    assert engine.move(f"position fen {fork}; go nodes 300") == "d5c7"


def test_bench_has_its_node_count():
    """Only a change to the search's choices may alter it. This backend needs no arithmetic."""
    assert "Nodes searched  : 553503\n" in salvo("bench -b random")
