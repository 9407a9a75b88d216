"""What GUIs, bots and lc0's tools send, and how they parse the answers."""

import re
import shutil
import subprocess
from pathlib import Path

import chess
import chess.engine
import chess.pgn
import pytest
from conftest import PATIENCE, SALVO, salvo


@pytest.fixture
def engine():
    with chess.engine.SimpleEngine.popen_uci(SALVO, timeout=PATIENCE) as engine:
        yield engine


@pytest.mark.parametrize("board", [chess.Board(), chess.Board.from_chess960_pos(77)])
def test_python_chess_plays_a_game_while_pondering(engine, board):
    while not board.is_game_over(claim_draw=True):
        board.push(engine.play(board, chess.engine.Limit(nodes=20), ponder=True).move)
    assert board.ply() > 10


def test_python_chess_castles_in_chess960(engine):
    board = chess.Board("1r2k3/8/8/8/8/8/8/RK5R w HA - 0 1", chess960=True)
    board.remove_piece_at(chess.B8)
    castling = [chess.Move.from_uci("b1a1")]
    assert engine.play(board, chess.engine.Limit(nodes=5), root_moves=castling).move in castling


def test_python_chess_analyses_several_lines(engine):
    board = chess.Board("6rk/6pp/8/6N1/8/8/8/K7 w - - 0 1")
    lines = engine.analyse(board, chess.engine.Limit(nodes=100), multipv=3)
    assert len({line["pv"][0] for line in lines}) == 3
    assert lines[0]["score"].white() == chess.engine.Mate(1)


def test_lichess_bot_with_its_stock_options(engine):
    engine.configure(
        {"Move Overhead": 100, "Threads": 4, "Hash": 512, "SyzygyPath": "./syzygy/"}
        | {"UCI_ShowWDL": True, "Temperature": 0.5}
    )
    engine.send_opponent_information(opponent=chess.engine.Opponent("A", None, 1500, False))
    for limit in ({"time": 0.2}, {"white_clock": 1, "black_clock": 1, "nodes": 50, "depth": 9}):
        result = engine.play(chess.Board(), chess.engine.Limit(**limit), info=chess.engine.INFO_ALL)
        assert result.info["wdl"].white().total() == 1000


def test_nibbler(converse):
    nibbler = converse("--show-hidden")
    greeting = nibbler.ask("uci", "uciok")
    assert "Lc0" in greeting[0]
    settings = (
        "UCI_Chess960 true,LogLiveStats true,MoveOverheadMs 0,MultiPV 500,ScoreType WDL_mu,"
        "SmartPruningFactor 0,UCI_ShowWDL true,VerboseMoveStats true,Contempt 0,ClearTree true,"
        "ContemptMode white_side_analysis,WDLCalibrationElo 0,WDLEvalObjectivity 0"
    )
    for name, value in map(str.split, settings.split(",")):
        assert any(line.startswith(f"option name {name} ") for line in greeting)
        nibbler.send(f"setoption name {name} value {value}")
    assert not any("ERROR" in line for line in nibbler.ask("isready; ucinewgame", "readyok"))
    nibbler.ask(f"position fen {chess.STARTING_FEN}; go infinite", "info string node")
    nibbler.ask("isready", "readyok")
    lines = nibbler.ask("stop")
    *moves, node = [line.split() for line in lines[-22:-1]]

    def field(words, name):
        return words[words.index(name) + 1].removesuffix(")")

    assert {words[2] for words in moves} == {move.uci() for move in chess.Board().legal_moves}
    assert moves[-1][2] == lines[-1].split()[1]
    assert node[2] == "node"
    assert int(field(node, "N:")) == 1 + sum(int(field(words, "N:")) for words in moves)
    assert sum(float(field(words, "(P:")[:-1]) for words in moves) == pytest.approx(100, abs=0.2)
    q, u, s = (float(field(moves[-1], name)) for name in ("(Q:", "(U:", "(S:"))
    assert s == pytest.approx(q + u, abs=1e-4)


def test_en_croissant_gets_whole_blocks_whose_depth_never_falls(converse):
    lines = converse().ask(
        "setoption name MultiPV value 3; setoption name Threads value 2; "
        "setoption name Hash value 64; position startpos; go depth 4"
    )
    found = [re.match(r"info depth (\d+) .* multipv (\d+) pv", line) for line in lines]
    depths, numbers = zip(*((int(line[1]), int(line[2])) for line in found if line), strict=True)
    assert numbers == (1, 2, 3) * (len(numbers) // 3)
    assert depths[0::3] == depths[2::3] == tuple(sorted(depths[0::3]))


def test_openbench_finds_the_same_nodes_every_time():
    def parsed():
        text = re.sub(r"[^a-z0-9\n]+", " ", salvo("bench --num-positions=1").lower())
        assert int(re.findall(r"nodes second (\d+)", text)[-1]) > 0
        return re.findall(r"nodes searched (\d+)", text)[-1]

    assert parsed() == parsed()


def test_lc0s_training_client(tmp_path):
    assert "cuda-auto" in salvo("--help")
    Path("book.pgn").write_text(f'[FEN "{chess.Board.from_chess960_pos(3).shredder_fen()}"]\n\n*')
    output = salvo(
        "selfplay --backend-opts=backend=cuda-auto --parallelism=32 --visits=8 --cpuct=1.32 "
        "--cpuct-at-root=1.9 --root-has-own-cpuct-params=true --resign-percentage=4.0 "
        "--resign-playthrough=100 --resign-wdlstyle=true --temperature=0.9 --temp-endgame=0.30 "
        "--temp-cutoff-move=60 --temp-visit-offset=-0.8 --fpu-strategy=reduction --fpu-value=0.26 "
        "--fpu-strategy-at-root=absolute --fpu-value-at-root=1.0 --policy-softmax-temp=1.4 "
        "--minimum-kldgain-per-node=0.00005 --noise-epsilon=0.1 --noise-alpha=0.12 "
        "--sticky-endgames=true --openings-pgn=book.pgn --openings-mode=shuffled "
        "--moves-left-max-effect=0.2 --moves-left-threshold=0.0 --moves-left-slope=0.007 "
        "--moves-left-quadratic-factor=0.85 --moves-left-constant-factor=0.15 "
        "--training=true --games=1 --seed=1"
    )
    assert re.match(r"id name Lc0 v0\.\d+\.\d+", output)
    game = re.search(
        r"^resign_report fp_threshold [\d.]+\ngameready trainingfile (\S+) gameid 0 "
        r"play_start_ply 0 player1 white result \w+ moves [a-h1-8qrbn ]+ from_fen( \S+){6}$",
        output,
        re.MULTILINE,
    )
    assert Path(game[1]).parent.parent == tmp_path / "cache_home/lc0"
    assert list(Path(game[1]).parent.iterdir()) == [Path(game[1])]


@pytest.mark.skipif(not shutil.which("fastchess"), reason="needs fastchess on the PATH")
def test_fastchess_finds_it_compliant():
    check = subprocess.run(["fastchess", "--compliance", SALVO], capture_output=True, text=True)
    assert "passed all compliance checks" in check.stdout


def test_xboard_plays_a_game_through_polyglot(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "/usr/games", prepend=":")
    monkeypatch.setenv("HOME", str(tmp_path))
    if not all(map(shutil.which, ("xboard", "polyglot", "xvfb-run"))):
        pytest.skip("needs XBoard, PolyGlot and Xvfb")
    adapted = f"polyglot -noini -ec {SALVO} -uci NodeLimit=30 -uci Threads=1"
    flags = "-mg 1 -xexit -xanimate -xponder -sgf game.pgn -saveSettingsOnExit false"
    subprocess.run(
        ["xvfb-run", "-a", "xboard", "-fcp", adapted, "-scp", adapted, *flags.split()],
        timeout=PATIENCE,
        capture_output=True,
    )
    with open("game.pgn") as file:
        game = chess.pgn.read_game(file)
    assert game.headers["White"].startswith("Salvo")
    assert game.end().board().is_game_over(claim_draw=True)
