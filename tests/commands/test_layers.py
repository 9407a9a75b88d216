"""What the linker cannot check of the layers: which headers reach where."""

import re

from conftest import ROOT


def sources(folder):
    return [
        path for path in (ROOT / folder).rglob("*") if path.suffix in (".h", ".cc", ".cu", ".cuh")
    ]


def headers_reached(path, seen):
    for name in set(re.findall(r'#include "(.+)"', path.read_text())) - seen:
        seen.add(name)
        for header in (ROOT / "libs" / name, ROOT / "src" / name):
            if header.exists():
                headers_reached(header, seen)
    return seen


def test_neither_the_graph_nor_a_backend_sees_a_chess_header():
    for path in sources("libs/graph") + sources("src/backends"):
        assert not [name for name in headers_reached(path, set()) if name.startswith("chess/")], (
            path
        )
    assert "chess/game.h" in headers_reached(ROOT / "src/neural/evaluator.cc", set())


def test_only_the_backends_name_cuda():
    for path in set(sources("libs") + sources("src")) - set(sources("src/backends")):
        assert not re.search("cuda", path.read_text(), re.IGNORECASE), path
