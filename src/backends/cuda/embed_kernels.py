"""Usage: embed_kernels.py OUTPUT.cc FATBIN...

Writes the source of KernelImages(). Plain string literals suit every compiler and object format.
"""

import sys
from pathlib import Path

LINE_BYTES = 4096
ESCAPES = [f"\\{byte:o}" for byte in range(256)]


def literal(data: bytes) -> str:
    lines = (data[start : start + LINE_BYTES] for start in range(0, len(data), LINE_BYTES))
    return "\n".join('"' + "".join(ESCAPES[byte] for byte in line) + '"' for line in lines)


def main(output: str, fatbins: list[str]) -> None:
    text = "#include <span>\nnamespace salvo::cuda {\n"
    for index, fatbin in enumerate(fatbins):
        data = Path(fatbin).read_bytes()
        text += f"alignas(16) static const char kImage{index}[] =\n{literal(data)};\n"
    names = ", ".join(f"kImage{index}" for index in range(len(fatbins)))
    text += f"static const void* const kImages[] = {{{names}}};\n"
    text += "std::span<const void* const> KernelImages() { return kImages; }\n}\n"
    Path(output).write_text(text, encoding="ascii")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
