import shutil
from pathlib import Path

from conftest import ROOT

SAVE = "setoption name SaveGraph; isready"
LOAD = "setoption name LoadGraph; isready"


def reply(engine, script):
    return "\n".join(engine.ask(script, last="readyok"))


def test_a_file_of_version_1_outlasts_a_guis_new_game(converse):
    engine = converse("-b", "random", "-v", f"--graph-file={ROOT}/tests/commands/graph-v1")
    assert "Loaded 40 positions" in reply(engine, LOAD)
    lines = engine.ask("ucinewgame; position startpos moves e2e4; go nodes 2")
    assert "nodes 40 " in next(line for line in lines if " pv " in line)
    assert lines[-1] == "bestmove g7g6 ponder c2c4"
    assert "nodes 2 " in "".join(engine.ask("ucinewgame; position startpos moves e2e4; go nodes 2"))


def test_a_graph_belongs_to_a_networks_contents_and_settings(converse):
    shutil.copy(ROOT / "networks/salvo.pb.gz", "renamed")
    first = converse("--graph-file=graph")
    first.move("go nodes 30")
    assert "Saved 30 positions" in reply(first, SAVE)
    assert "Loaded 30 positions" in reply(converse("--graph-file=graph", "-w", "renamed"), LOAD)
    for flag, cause in (
        ("--backend=random", "CRC-32"),
        ("--backend-opts=value_head=winner", "value_head=winner"),
        ("--policy-softmax-temp=2", "PolicyTemperature 1.359, and not to PolicyTemperature 2"),
        ("--history-fill=no", "HistoryFill fen_only"),
    ):
        error = reply(converse("--graph-file=graph", flag), LOAD).partition("ERROR")[2]
        assert cause in error, flag
    Path("graph").write_bytes(Path("graph").read_bytes().replace(b"graph 1", b"graph 2"))
    assert "version 2" in reply(first, LOAD)


def test_saving_replaces_only_a_graph_and_only_by_a_graph(converse):
    old = Path(shutil.copy(ROOT / "tests/commands/graph-v1", "old")).read_bytes()
    Path("games.pgn").write_text("1. e4 *")
    engine = converse("-b", "random")
    assert "needs a GraphFile" in reply(engine, SAVE)
    assert "no graph to save" in reply(engine, f"setoption name GraphFile value old; {SAVE}")
    engine.move("go nodes 9")
    for name in ("games.pgn", ".", "-", "/dev/stdout"):
        for button in (SAVE, LOAD):
            script = f"setoption name GraphFile value {name}; {button}"
            assert "is not a graph file" in reply(engine, script)
    assert "No such" in reply(engine, f"setoption name GraphFile value absent; {LOAD}")
    assert (Path("old").read_bytes(), Path("games.pgn").read_text()) == (old, "1. e4 *")
    assert sorted(file.name for file in Path().iterdir()) == ["games.pgn", "old"]
