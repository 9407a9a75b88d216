"""The Python package, against lc0's recordings, python-chess and the program itself."""

import gzip
import json
import logging
import math
import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import chess
import pytest
from conftest import PATIENCE, ROOT
from conftest import salvo as program
from test_records import records

salvo = pytest.importorskip("salvo")
np = pytest.importorskip("numpy")

MATE_IN_ONE = "6rk/6pp/8/6N1/8/8/8/K7 w - - 0 1"
MATED = "6rk/5Npp/8/8/8/8/8/K7 b - - 1 1"
STALEMATE = "7k/5Q2/8/8/8/8/8/K7 b - - 0 1"
EXACT = "precision=fp32"


@pytest.fixture(scope="module")
def network():
    return salvo.Network(backend="cpu", options=EXACT, threads=2)


def recordings(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def board_of(recording):
    board = chess.Board(recording["fen"], chess960=recording["chess960"])
    for move in recording["moves"]:
        board.push_uci(move)
    return board


def boards_of_a_game(plies):
    board = chess.Board()
    for ply in range(plies):
        moves = sorted(board.legal_moves, key=str)
        board.push(moves[ply * 7 % len(moves)])
        yield board.copy()


def in_another_interpreter(code):
    environment = os.environ | {"PYTHONPATH": str(Path(salvo.__file__).parents[1])}
    result = subprocess.run(
        [sys.executable, "-c", code],
        env=environment,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_manuals_example():
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    assert in_another_interpreter(code).splitlines()[-1] == "g5f7 1.0 1 ['g5f7']"


@pytest.mark.parametrize(
    "name", ["maia-1900", "meangirl-8", "synthetic-se-attention", "synthetic-transformer-dense"]
)
def test_evaluations_are_lc0s(shared, name):
    network = salvo.Network(shared / f"nets/{name}.pb.gz", "cpu", EXACT)
    recorded = recordings(shared / f"golden/{name}.jsonl")
    boards = [board_of(lc0) for lc0 in recorded]
    for lc0, board, policy, wdl, q, left in zip(
        recorded, boards, *network.evaluate(boards), strict=True
    ):
        expected = np.zeros(1858)
        for move, share in lc0["policy"].items():
            expected[salvo.move_to_index(board, move, network.input_format)] = share
        assert policy == pytest.approx(expected, abs=1e-4), lc0["name"]
        assert [q, wdl[0] - wdl[2], wdl[1], wdl.sum()] == pytest.approx(
            [lc0["q"], lc0["q"], lc0["d"], 1], abs=1e-4
        )
        assert left == pytest.approx(lc0["m"], abs=1e-2)


def test_planes_and_indices_are_lc0s(shared):
    recorded = recordings(shared / "golden/extra/inputs.jsonl")
    recorded = [lc0 for lc0 in recorded if lc0["history_fill"] == "fen_only"]
    assert len({lc0["input_format"] for lc0 in recorded}) == 7
    for lc0 in recorded:
        board, number = board_of(lc0), lc0["input_format"]
        expected = np.zeros((112, 64), np.float32)
        for plane, mask in lc0["planes"].items():
            expected[int(plane), list(chess.SquareSet(int(mask, 16)))] = 1
        expected[109] = lc0["plane_109"]
        planes = salvo.input_planes(board, number).reshape(112, 64)
        np.testing.assert_allclose(planes, expected, atol=1e-6, err_msg=lc0["name"])
        assert salvo.policy_indices(board, number) == lc0["indices"]
        move, index = max(lc0["indices"].items())
        assert salvo.index_to_move(board, index, number) == move


def test_evaluations_are_the_programs_with_history(network, converse):
    engine = converse("-b", "reference", "--policy-softmax-temp=1", "-v")
    *_, board = boards_of_a_game(9)
    moves = " ".join(map(str, board.move_stack))
    lines = [x for x in engine.ask(f"position startpos moves {moves}; go nodes 1") if "(P:" in x]
    policy, _, q, _ = network.evaluate([board, f"{salvo.START_FEN} moves {moves}", board.fen()])
    for line in lines[:-1]:
        share = float(re.search(r"P: *([\d.]+)", line)[1]) / 100
        assert policy[0, salvo.move_to_index(board, line.split()[2])] == pytest.approx(
            share, abs=1e-3
        )
    assert np.count_nonzero(policy[0]) == board.legal_moves.count() == len(lines) - 1
    assert q[0] == pytest.approx(float(re.search(r"V: *(\S+)\)", lines[-1])[1]), abs=1e-3)
    assert q[0] == pytest.approx(q[1], abs=1e-6) != q[2]


def test_rows_keep_their_order_across_batches_and_threads(network):
    boards = list(boards_of_a_game(30))
    singly = np.concatenate([network.evaluate(board).policy for board in boards])
    with ThreadPoolExecutor(3) as threads:
        for together in threads.map(network.evaluate, [boards * 11] * 3):
            np.testing.assert_allclose(together.policy, np.tile(singly, (11, 1)), atol=1e-5)


def test_no_positions_and_no_moves(network):
    assert network.evaluate([]).policy.shape == (0, 1858) and network.search([]) == []
    assert not network.evaluate([MATED, STALEMATE]).policy.any()
    results = network.search([MATED, STALEMATE])
    assert [(x.best_move, x.q, x.mate) for x in results] == [(None, -1, 0), (None, 0, None)]


def test_searches_give_legal_lines_and_count_their_visits(network):
    boards = list(boards_of_a_game(6))
    *results, mate = network.search([*boards, MATE_IN_ONE], nodes=50)
    assert (mate.best_move, mate.mate, mate.q, list(mate.wdl)) == ("g5f7", 1, 1, [1, 0, 0])
    for board, result in zip(boards, results, strict=True):
        assert sorted(result.moves) == sorted(map(str, board.legal_moves))
        assert result.nodes == 50 == result.visits.sum() + 1
        assert (np.isnan(result.values) == (result.visits == 0)).all()
        assert result.priors.sum() == pytest.approx(1, abs=1e-3) and result.q == result.values[0]
        assert result.line[0] == result.best_move
        for move in result.line:
            board.push_uci(move)


def test_search_options_and_seeds(network):
    def moves(seed):
        results = network.search([salvo.START_FEN] * 20, 1, options={"Temperature": 1}, seed=seed)
        return [result.best_move for result in results]

    assert moves(1) == moves(1) != moves(2) and len(set(moves(1))) > 1
    for options, cause in (({"CPuc": 1}, "CPuct"), ({"CPuct": -1}, "-1"), ({"Threads": 1}, "made")):
        with pytest.raises(ValueError, match=cause):
            network.search(MATE_IN_ONE, options=options)
    with pytest.raises(ValueError, match="nodes"):
        network.search(MATE_IN_ONE, nodes=0)


@pytest.mark.parametrize(
    "bad",
    [
        "",
        "junk",
        "8/8/8/8/8/8/8/8 w",
        "k7/8/8/8/8/8/8/R6K w",
        f"{MATE_IN_ONE} moves a1a3",
        "\0",
        "\udc80",
        None,
        7,
    ],
    ids=ascii,
)
def test_bad_input_names_the_position(network, bad):
    for call in (network.evaluate, network.search, salvo.input_planes):
        with pytest.raises(ValueError if isinstance(bad, str) else TypeError, match="position 40 "):
            call([MATE_IN_ONE] * 40 + [bad] + [MATE_IN_ONE] * 40)
    assert network.evaluate(MATE_IN_ONE).policy.sum() == pytest.approx(1)


def test_bad_networks_and_moves_are_named(caplog):
    Path("cut.pb.gz").write_bytes((ROOT / "networks/salvo.pb.gz").read_bytes()[:9999])
    for load in (salvo.Network, salvo.read_weights, salvo.backends.Weights):
        with pytest.raises(FileNotFoundError, match="absent.pb.gz"):
            load("absent.pb.gz")
        with pytest.raises(ValueError, match="cut.pb.gz"):
            load("cut.pb.gz")
    with pytest.raises(ValueError, match="abacus"):
        salvo.Network(backend="abacus")
    with pytest.raises(ValueError, match="e2e5"):
        salvo.move_to_index(salvo.START_FEN, "e2e5")
    with caplog.at_level(logging.WARNING, "salvo"):
        salvo.input_planes("4k3/8/8/8/8/8/8/4K3 w K - 0 1")
    assert "castling" in caplog.text


def test_other_threads_run_during_a_search_and_ctrl_c_stops_it(network):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        network.search(salvo.START_FEN, nodes=10**7)
    signal.signal(signal.SIGINT, previous)
    assert network.search(MATE_IN_ONE)[0].mate == 1


def test_a_fork_and_an_exit_during_a_search_end_cleanly():
    code = """if True:
        import os, salvo, threading, time
        network = salvo.Network(threads=2)
        if os.fork() == 0:
            try:
                network.evaluate(salvo.START_FEN)
            except RuntimeError as error:
                print(error, salvo.Network().evaluate(salvo.START_FEN).q.shape)
        else:
            assert os.wait()[1] == 0
            endless = lambda: network.search(salvo.START_FEN, 10**7)
            threading.Thread(target=endless, daemon=True).start()
            time.sleep(0.2)
    """
    assert re.fullmatch(r".*before a fork.* \(1,\)\n", in_another_interpreter(code))


def all_of(batches):
    return salvo.TrainingBatch(*map(np.concatenate, zip(*batches, strict=True)))


def test_the_reader_gives_what_the_records_hold(games):
    written = [record for game in records(games) for record in game]
    read = all_of(salvo.read_training_data(games, 100, shuffle_size=1))
    policy = np.array([record["policy"] for record in written])
    assert (read.legal == (policy >= 0)).all()
    np.testing.assert_allclose(read.policy, policy.clip(0), atol=1e-3)
    assert list(read.wdl[:, 0] - read.wdl[:, 2]) == [record["result_q"] for record in written]
    assert list(read.moves_left) == [record["plies_left"] for record in written]
    assert list(read.planes[:, 109, 0, 0]) == [record["clock"] for record in written]
    mixed = all_of(salvo.read_training_data(games, shuffle_size=1, q_ratio=1)).wdl
    np.testing.assert_allclose(mixed[:, 0] - mixed[:, 2], [x["best_q"] for x in written], atol=1e-5)


def test_the_reader_shuffles_every_position_once_by_its_seed(games):
    paths = sorted(games.glob("*.gz"))[:4]

    def order(**options):
        batches = list(salvo.read_training_data(paths, 64, **options))
        assert {len(batch.wdl) for batch in batches[:-1]} == {64}
        return [
            hash(b"".join(x.tobytes() for x in row)) for row in zip(*all_of(batches), strict=True)
        ]

    assert order(seed=1) == order(seed=1) != order(seed=2)
    assert sorted(order(seed=1, shuffle_size=50)) == sorted(order(shuffle_size=1))


@pytest.mark.parametrize("name", ["input1-standard", "input5-canonical"])
def test_lc0s_records_have_the_planes_of_their_positions(shared, name):
    lc0 = json.loads((shared / f"training/recorded/{name}.json").read_text())
    read = all_of(salvo.read_training_data(shared / f"training/recorded/{name}.gz", shuffle_size=1))
    # These games were recorded without any filling of the history.
    boards = [board_of(lc0 | {"moves": lc0["moves"][:ply]}) for ply in range(8, len(read.planes))]
    np.testing.assert_allclose(read.planes[8:], salvo.input_planes(boards, lc0["input_format"]))


def test_the_reader_names_a_damaged_file(games, caplog):
    whole = next(games.glob("*.gz"))
    Path("cut.gz").write_bytes(whole.read_bytes()[:100])
    with pytest.raises(ValueError, match="cut.gz"):
        list(salvo.read_training_data([whole, "cut.gz"]))
    read = all_of(salvo.read_training_data([whole, "cut.gz"], skip_damaged=True))
    assert len(read.wdl) == len(gzip.decompress(whole.read_bytes())) // 8356
    assert "cut.gz" in caplog.text
    with pytest.raises(FileNotFoundError, match="absent"):
        salvo.read_training_data("absent")


def test_weights_have_the_shape_that_was_trained(games):
    program(f"train {games} --shape=2x8 --steps=1 --batch-size=32 --shuffle-size=99 --dir=run")
    weights = salvo.read_weights("run/net.pb.gz")
    assert weights["input/weights"].shape == (8, 112, 3, 3)
    assert weights["residual/1/conv2/gammas"].shape == (8,)
    assert weights["value/fc2/weights"].shape[0] == 3
    assert len(set(salvo.policy_map())) == 1858
    described = salvo.backends.Weights("run/net.pb.gz")
    assert (described.blocks(), described.filters(), described.input_format()) == (2, 8, 1)


def test_lc0s_classes_give_lc0s_outputs(shared):
    lczero = salvo.backends
    backend = lczero.Backend(lczero.Weights(shared / "nets/maia-1900.pb.gz"), "blas", EXACT)
    recorded = [x for x in recordings(shared / "golden/maia-1900.jsonl") if not x["chess960"]]
    states = [lczero.GameState(fen=lc0["fen"], moves=lc0["moves"]) for lc0 in recorded]
    outputs = backend.evaluate(*(state.as_input(backend) for state in states))
    for lc0, state, output in zip(recorded, states, outputs, strict=True):
        assert [output.q(), output.d()] == pytest.approx([lc0["q"], lc0["d"]], abs=1e-4)
        for field, values in (("logits", output.p_raw), ("policy", output.p_softmax)):
            by_move = dict(zip(state.moves(), values(*state.policy_indices()), strict=True))
            assert by_move == pytest.approx(lc0[field], abs=1e-3)


def test_lc0s_classes_take_planes_that_were_set_by_hand():
    lczero = salvo.backends
    backend = lczero.Backend(backend="cpu", options=EXACT)
    state = lczero.GameState(moves=["g1f3"])
    given, by_hand = state.as_input(backend), lczero.Input()
    for plane in range(112):
        by_hand.set_mask(plane, given.mask(plane))
        by_hand.set_val(plane, given.val(plane))
    changed = given.clone()
    changed.set_mask(4, 0)
    first, second, third = backend.evaluate(given, by_hand, changed)
    assert first.q() == pytest.approx(second.q(), abs=1e-6) != third.q()
    assert first.p_raw(*range(1858)) == pytest.approx(second.p_raw(*range(1858)), abs=1e-5)
    assert all(map(math.isfinite, first.p_raw(*range(1858))))
    with pytest.raises(IndexError):
        first.p_raw(1858)
    with pytest.raises(ValueError, match="e2e5"):
        lczero.GameState(moves=["e2e5"])
