"""The converters, against ONNX's checker, Python's onnxruntime and lc0's recorded outputs."""

import json
import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import ROOT, salvo

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime  # noqa: E402

RECORDED = sorted(
    path
    for path in (ROOT / "../shared/data/golden").glob("**/*.jsonl")
    if path.stem != "inputs" and not path.stem.endswith(".heads")
)
LIBRARY = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*"))


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def planes_of(encoded):
    planes = np.zeros((112, 64))
    for plane, mask in encoded["planes"].items():
        planes[int(plane)] = [int(mask, 16) >> square & 1 for square in range(64)]
    planes[109] = encoded["plane_109"]
    return planes.reshape(112, 8, 8)


def check_export(shared, recording, flags="", tolerance=1e-4):
    name = recording.name.split(".")[0]
    network = next(shared.glob(f"**/{name}.pb*"))
    salvo(f"leela2onnx --output=model.onnx {flags}", f"--input={network}")
    onnx.checker.check_model("model.onnx", full_check=True)
    session = onnxruntime.InferenceSession("model.onnx")
    input_format = int(session.get_modelmeta().custom_metadata_map["lc0_input_format"])
    encodings = {
        line["name"]: line
        for line in records(shared / "golden/extra/inputs.jsonl")
        if (line["input_format"], line["history_fill"]) == (input_format, "fen_only")
    }
    wanted = records(recording)
    planes = np.array([planes_of(encodings[line["name"]]) for line in wanted])
    planes = planes.astype(np.float16 if "f16" in flags else np.float32)
    names = [output.name for output in session.get_outputs()]
    outputs = dict(zip(names, session.run(None, {"/input/planes": planes}), strict=True))
    for row, line in enumerate(wanted):
        given = {name: numbers[row].astype(float) for name, numbers in outputs.items()}
        win, draw, loss = given.get("/output/wdl", [*given.get("/output/value", []), 0, 0])
        assert [win - loss, draw] == pytest.approx([line["q"], line["d"]], abs=tolerance)
        assert given.get("/output/mlh", [0])[0] == pytest.approx(line["m"], abs=100 * tolerance)
        indices = encodings[line["name"]]["indices"]
        logits = given["/output/policy"][[indices[move] for move in line["policy"]]]
        priors = np.exp(logits - logits.max())
        assert priors / priors.sum() == pytest.approx(list(line["policy"].values()), abs=tolerance)


@pytest.mark.parametrize("recording", RECORDED, ids=lambda path: path.stem)
def test_an_export_gives_lc0s_outputs(shared, recording):
    check_export(shared, recording)


@pytest.mark.parametrize(
    ("flags", "tolerance"),
    [
        ("--onnx-opset=9", 1e-4),
        ("--onnx-opset=18 --onnx2pytorch", 1e-4),
        ("--onnx-data-type=f16", 0.02),
        ("--onnx-data-type=f16 --onnx-opset=13", 0.02),
    ],
)
def test_so_does_every_form_of_it(shared, flags, tolerance):
    check_export(shared, shared / "golden/synthetic-transformer-dense.jsonl", flags, tolerance)


def test_a_model_with_other_names_is_wrapped_plays_and_unwraps(monkeypatch):
    monkeypatch.setenv("SALVO_ONNXRUNTIME", str(LIBRARY))
    names = "--input-planes-name=x --policy-head-name=p --wdl-head-name=v --mlh-head-name=m"
    salvo(f"leela2onnx --output=a.onnx {names}", "--input=<built in>")
    salvo("onnx2leela --input=a.onnx --output=a.pb.gz --onnx-output-mlh=m")
    assert "Output MLH: m\n" in salvo("describenet -w a.pb.gz")

    def line(flags):
        output = salvo(f"--minibatch-size=1 -t 1 {flags}", input="go nodes 20\nwait\n")
        return output.split(" pv ")[-1].splitlines()[0]

    assert line("-w a.pb.gz") == line("-w a.onnx") == line("-b reference")
    salvo("leela2onnx --input=a.pb.gz --output=b.onnx")
    assert Path("b.onnx").read_bytes() == Path("a.onnx").read_bytes()


def test_faults_are_named_and_write_nothing(monkeypatch):
    monkeypatch.setenv("SALVO_ONNXRUNTIME", "absent.so")
    salvo("leela2onnx --output=a.onnx", "--input=<built in>")
    Path("cut.onnx").write_bytes(Path("a.onnx").read_bytes()[:5000])
    for command, cause in {
        "leela2onnx --input=a.onnx": "--output",
        "onnx2leela --input=a.onnx --output=./a.onnx": "named twice",
        "onnx2leela --input=cut.onnx --output=out": "truncated",
        "onnx2leela --input=a.onnx --output=out --onnx-output-wdl=w": "no WDL named 'w'",
        "onnx2leela --input=a.onnx --output=out --value-format=VALUE_CLASSICAL": "name its value",
        "leela2onnx --input=a.onnx --output=out --onnx-opset=9": "ONNX already",
        "bench -w a.onnx": "cannot open SALVO_ONNXRUNTIME",
        "bench -b onnx-webgpu": "cannot open SALVO_ONNXRUNTIME",
    }.items():
        assert cause in salvo(command, status=1)
    assert sorted(path.name for path in Path().iterdir()) == ["a.onnx", "cut.onnx"]
    assert "Using backend cpu" in salvo("bench -b onnx-cpu --num-positions=1 --nodes=10")
