import argparse
import sys
from pathlib import Path

from .abi import write_abi
from .headers import ONNX_HEADERS, BindingError, read_api
from .operators import write_operators
from .records import write_records


def main() -> None:
    parser = argparse.ArgumentParser(prog="generator", description="Write the Python bindings.")
    parser.add_argument("headers", type=Path, help="the folder of polyop.h")
    parser.add_argument("package", type=Path, help="the folder to write to")
    parser.add_argument("library", help="the file name of the shared library")
    parser.add_argument("command", help="the file name of the polyop command")
    parser.add_argument("onnx", nargs="?", default="", help="that of the ONNX library, if built")
    arguments = parser.parse_args()
    try:
        api = read_api(arguments.headers)
        with_onnx = read_api(arguments.headers, *ONNX_HEADERS)  # which are wrapped by hand
        modules = {
            "_abi.py": write_abi(with_onnx, arguments.library, arguments.command, arguments.onnx),
            "_records.py": write_records(api),
            "_operators.py": write_operators(api),
        }
    except BindingError as error:
        sys.exit(f"cannot make the Python bindings: {error}")
    arguments.package.mkdir(parents=True, exist_ok=True)
    for name, text in modules.items():
        (arguments.package / name).write_text(text, "utf-8")


main()
