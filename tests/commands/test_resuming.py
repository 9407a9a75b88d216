"""A folder resumes only the run that made it, and mends or names what it has lost."""

import json
import re
import shutil
from pathlib import Path

import chess.pgn
import pytest
from conftest import salvo

MATCH = "selfplay -b trivial --dir=m --max-plies=30 --games="
TRAIN = "train --batch-size=32 --shuffle-size=200 --validation-positions=32 -t 1 --dir=w"
LOOP = (
    "loop --dir=l --shape=1x8 --games=4 --match-games=2 --steps=2 --visits=2 --gate=0 -t 1 "
    "--batch-size=32 --shuffle-size=100 --validation-share=0.5 --validation-positions=32"
)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def cut(path):
    Path(path).write_bytes(Path(path).read_bytes()[:-20])


@pytest.fixture
def networks(games):
    for name, seed in (("a", 1), ("b", 2)):
        salvo(f"{TRAIN} --shape=1x8 --steps=1 --seed={seed} --dir={name}", games)
    return "a/net.pb.gz", "b/net.pb.gz"


def test_a_match_is_not_reported_for_another():
    salvo(f"{MATCH}2 --player1.visits=9 --player2.visits=1")
    before = contents("m")
    output = salvo(f"{MATCH}2 --player1.visits=1 --player2.visits=9", status=1)
    assert "--player1.visits was '9', and is now '1'" in output
    same = f"{MATCH}3 --player1.visits=9 --player2.visits=1"
    assert "--training was the default" in salvo(f"{same} --training", status=1)
    assert "--seed was" in salvo(f"{same} --seed=1", status=1)
    assert contents("m") == before

    assert "2 of the games were in m already" in salvo(f"{same} --threads=2 --parallelism=2")
    with open("m/game_000000.pgn") as file:
        tags = chess.pgn.read_headers(file)
    assert tags["White"] == "player1" and "--visits=9" in tags["WhiteEngine"]


def test_a_network_or_book_is_known_by_its_contents(networks):
    Path("book.epd").write_text("4k3/8/8/8/8/8/R7/4K3 w - -\n")
    play = "selfplay --dir=m --games=1 --visits=2 --max-plies=4 --openings-pgn=book.epd -w"
    shutil.copy(networks[0], "net")
    salvo(play, "net")
    assert "were in m already" in salvo(play, networks[0])
    assert "--weights was" in salvo(play, networks[1], status=1)
    Path("book.epd").write_text("4k3/8/8/8/8/8/Q7/4K3 w - -\n")
    assert "'book.epd' has other contents" in salvo(play, "net", status=1)


def test_a_start_that_failed_binds_nobody():
    salvo(f"{MATCH}1", status=1)
    salvo(f"{MATCH}1 --visits=2")


def test_lost_games_are_played_again_and_good_ones_kept():
    command = f"{MATCH}4 --visits=4 --training --seed=1 --nncache=0"
    salvo(command)
    whole = contents("m")
    cut("m/game_000000.gz")
    Path("m/game_000001.gz").unlink()
    cut("m/game_000002.pgn")
    output = salvo(command)
    for name in ("game_000000.gz", "game_000001.gz", "game_000002.pgn"):
        assert f"{name} is missing or damaged" in output
    assert re.findall(r"gameid (\d)", output) in (["0", "1"], ["1", "0"])
    assert all(path.read_bytes() == whole[path] for path in Path("m").glob("*.gz"))


def test_folders_without_a_record_resume(games):
    for command, more, record in (
        (MATCH + "{} --visits=2", "were in m already", "m/selfplay.json"),
        (f"{TRAIN} --shape=1x8 {games} --steps={{}}", "Resuming after step 1", "w/train.json"),
        (LOOP + " --generations={}", "Resuming after generation 1", "l/loop.json"),
    ):
        salvo(command.format(1))
        Path(record).unlink()
        if "train" in record:
            assert "began with" in salvo(command.format(2), "--shape=2x8", status=1)
        output = salvo(command.format(2))
        assert more in output and "taken to have been made with these settings" in output
        assert json.loads(Path(record).read_text())["version"] == 1


def test_converted_games_keep_one_kind_of_label(games):
    first, second = sorted(games.glob("*.pgn"))[:2]
    salvo("data --dir=r", first)
    assert "--labels was the default" in salvo("data --dir=r --labels=evals", first, status=1)
    (file,) = Path("r").glob("*.gz")
    whole = file.read_bytes()
    cut(file)
    assert "Games written   : 2" in salvo("data --dir=r", first, second)
    assert file.read_bytes() == whole
    assert "--depth has no use" in salvo("data --dir=r --depth=3", first, status=1)
    assert "needs --dir" in salvo("data --labels=evals", first, status=1)


def test_training_resumes_only_from_its_own_start_and_data(games, networks):
    train = f"{TRAIN} -w {networks[0]}"
    shutil.copytree(games, "data")
    salvo(f"{train} data --steps=1")
    other = f"{TRAIN} -w {networks[1]} data --steps=2 --change-settings"
    assert "--weights was" in salvo(other, status=1)
    salvo("selfplay -b trivial --visits=2 --games=9 --max-plies=9 --training --dir=other")
    assert "--data was" in salvo(f"{train} other --steps=2", status=1)
    assert "Resuming" in salvo(f"{train} data other --steps=2 --readers=2")
    slower = f"{train} data --steps=3 --learning-rate=0.000001"
    assert "--learning-rate was" in salvo(slower, status=1)
    assert "Changing the run's settings" in salvo(f"{slower} --change-settings")


def test_training_mends_its_network_and_never_starts_over_it(games):
    train = f"{TRAIN} --shape=1x8 --steps=2 {games}"
    salvo(train)
    trained = Path("w/net.pb.gz").read_bytes()
    Path("w/net.pb.gz").unlink()
    salvo(train)
    Path("w/checkpoint").unlink()
    assert "no checkpoint" in salvo(train, status=1)
    assert Path("w/net.pb.gz").read_bytes() == trained


def test_fine_tuning_is_gentle_and_says_when_it_did_harm(games):
    quick = f"{TRAIN} --validation-share=0.3 --validation-positions=500 --averaging=0 {games}"
    salvo(f"{quick} --shape=1x8 --steps=150 --dir=first")
    tune = f"{quick} -w first/net.pb.gz --steps=10"
    losses = re.findall(r"Step (\d+), validation: policy ([\d.]+)", salvo(tune))
    assert losses[0][0] == "0" and float(losses[-1][1]) < float(losses[0][1]) + 0.02
    reckless = f"{tune} --learning-rate=1 --warmup-steps=0 --dir=harmed"
    assert "ends worse than it began" in salvo(reckless)


def test_the_loop_goes_on_from_its_last_generation_and_mends_its_best_network():
    salvo(f"{LOOP} --generations=3")
    assert "validation/policy_loss" in Path("l/generation-0000/summary.json").read_text()
    best = Path("l/net.pb.gz").read_bytes()
    second = contents("l/generation-0002")
    shutil.rmtree("l/generation-0001")
    cut("l/generation-0003/net.pb.gz")
    output = salvo(f"{LOOP} --generations=3")
    assert "generation-0001/summary.json is missing" in output and "Restoring" in output
    assert Path("l/net.pb.gz").read_bytes() == best
    assert "Generation 4" in salvo(f"{LOOP} --generations=4")
    assert Path("l/generation-0003/net.pb.gz").read_bytes() == best
    assert contents("l/generation-0002") == second
    assert "--visits was" in salvo(f"{LOOP} --generations=5 --visits=3", status=1)
