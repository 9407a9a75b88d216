"""The page of `analyse --html`, in a real browser."""

import json
import shutil
from pathlib import Path

import chess
import pytest
from conftest import ROOT, salvo

HOSTILE = "</script><img src=x onerror=alert(1)>"
GAME = f"""[White "{HOSTILE}"] [Black "Max Muster"] [TimeControl "600+5"]
1. e4 {{[%clk 0:10:05]}} e5 {{[%clk 0:09:58.4]}} 2. Qh5 {{[%clk 0:09:00] {HOSTILE}}}
Ke7 {{[%clk 0:08:50]}} 3. a3 Nf6 4. Qxe5# 1-0
"""


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def review(browser):
    """Opens the page of some games. It must raise no error, and load nothing else."""
    page = browser.new_page(reduced_motion="reduce")
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))

    def open_page(games, *flags):
        Path("in").write_text(games)
        salvo("analyse in --nodes=64 --threads=1 --html=out.html --json=out.json", *flags)
        page.goto(Path("out.html").resolve().as_uri())
        return page

    yield open_page
    page.close()
    assert (errors, len(requests)) == ([], 1)


def positions():
    return [json.loads(line) for line in Path("out.json").read_text().splitlines()]


def shown(page):
    """The pieces by where they are on the screen, as a FEN has them if White is at the bottom."""
    board = chess.BaseBoard.empty()
    for x, y, href, colour in page.eval_on_selector_all(
        "#board use", "all => all.map(e => ['x', 'y', 'href', 'class'].map(a => e.getAttribute(a)))"
    ):
        piece = chess.Piece.from_symbol(href[1].upper() if colour == "white" else href[1])
        board.set_piece_at(chess.square(int(x), 7 - int(y)), piece)
    return board.board_fen()


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def square(page, name):
    return page.locator(f"[data-square={name}]")


def test_shows_a_game_from_the_players_side(review):
    page = review(GAME, "--player=muster")
    assert shown(page) == chess.STARTING_BOARD_FEN[::-1]
    press(page, "f ArrowRight ArrowRight ArrowRight")
    assert shown(page) == positions()[3]["fen"].split()[0]
    assert page.locator("time").all_inner_texts() == ["9:58", "9:00"]
    assert "took 1:10" in page.inner_text("#coach")
    assert page.inner_text("#coach .comment") == page.inner_text("#white h2") == HOSTILE
    press(page, "End n")
    assert "2… Ke7?? Blunder" in page.inner_text("#coach")
    assert "Allows mate in 1." in page.inner_text("#coach")
    for side, moves in (("white", positions()[1::2]), ("black", positions()[2::2])):
        accuracy, average, *counts = page.locator(f"#{side} b").all_inner_texts()
        marks = [move.get("mistake") for move in moves]
        assert counts == [str(marks.count(kind)) for kind in ("Inaccuracy", "Mistake", "Blunder")]
        assert int(average) == pytest.approx(sum(m["cp_loss"] for m in moves) / len(moves), abs=0.5)
        assert 1 < int(accuracy.rstrip("%")) < 80
    curve = page.locator("#curve")
    curve.click(position={"x": curve.bounding_box()["width"] * 5 / 7, "y": 20})
    assert page.get_attribute("#moves .shown", "data-ply") == "5"


def test_plays_through_the_better_line(review):
    page = review(GAME)
    page.click("[data-ply='4']")
    board = chess.Board(positions()[3]["fen"])
    for key, move in zip(("b", "ArrowRight"), positions()[4]["better"]["pv"][:2], strict=True):
        press(page, key)
        board.push_uci(move)
        assert shown(page) == board.board_fen()
    press(page, "Escape")
    assert shown(page) == positions()[4]["fen"].split()[0]


def test_moves_pieces_as_python_chess_does(review):
    page = review("1. e4 *")
    for fen, chess960 in (
        ("r3k2r/1P6/8/3pP3/8/8/8/R3K2R w KQkq d6 0 1", False),
        ("1rk4r/8/8/8/3pP3/8/6p1/1RK4R b HBhb e3 0 1", True),
    ):
        for move in (board := chess.Board(fen, chess960=chess960)).legal_moves:
            after = board.copy()
            after.push(move)
            pieces = page.evaluate(f"Object.fromEntries(play(piecesOf('{fen}'), '{move}'))")
            assert pieces == {chess.square_name(s): str(p) for s, p in after.piece_map().items()}


def test_asks_for_the_better_move(review):
    page = review('[FEN "6k1/2P2ppp/8/8/1r6/8/5PPP/6K1 w"] 1. h3 *')
    page.click("#white .action")
    assert "c8=" not in page.inner_text("main")
    square(page, "g2").click()
    square(page, "g3").click()
    assert "g3 is not good enough" in page.inner_text("#coach")
    square(page, "c7").drag_to(square(page, "c8"))
    page.get_by_text("c8=R#").click()
    assert "Yes: c8=R#" in page.inner_text("#coach")
    assert "You found 0 of 1" in page.inner_text("#coach")
    assert shown(page) == "2R3k1/5ppp/8/8/1r6/8/5PPP/6K1"


def test_puts_first_what_a_human_could_have_avoided_and_fits_a_phone(review):
    page = review(GAME, f"--human={ROOT}/networks/salvo.pb.gz")
    faults = [move for move in positions()[2::2] if "human" in move]
    faults.sort(key=lambda move: -move["human"] * move["loss"])
    lessons = page.locator("#black .lesson").all_inner_texts()
    assert len(lessons) > 1
    for move, lesson in zip(faults, lessons, strict=True):
        assert move["san"] in lesson
    press(page, "n")
    for width in (320, 700, 1040):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert square(page, "a1").bounding_box()["width"] > 32


def test_shows_positions_and_passes(review):
    page = review('[FEN "8/8/8/8/8/1q6/2k5/K7 w"] *\n[Event "Pass"] 1. e4 -- 2. d4 *')
    assert "Stalemate" in page.inner_text("#coach")
    page.select_option("#game", index=1)
    press(page, "ArrowRight ArrowRight ArrowRight")
    assert shown(page) == positions()[-1]["fen"].split()[0]
