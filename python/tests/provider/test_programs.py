"""The provider in processes of its own: from C, as the docs use it, and beside faults."""

import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import polyop
import polyop.onnxruntime as plugin
import pytest
from graphs.build import build, normal

ROOT = Path(__file__).parents[3]
RUNTIME = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*"))


@pytest.fixture
def folder(tmp_path):
    """It has model.onnx, for which three ones give 3, 5, 7."""
    weights = {"w": np.float32([[1, 1, 1], [2, 2, 2], [0, 2, 4]])}
    onnx.save(build("y = MatMul(x, w)", {"x": normal(1, 3)}, weights), tmp_path / "model.onnx")
    return tmp_path


def python(folder, program, **environment):
    command = [sys.executable, "-c", program]
    return subprocess.check_output(command, cwd=folder, env=os.environ | environment, text=True)


def test_the_example_in_c(folder):
    model = onnx.load(folder / "model.onnx")
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 3
    onnx.save(model, folder / "model.onnx")
    (folder / "libonnxruntime.so.1").symlink_to(RUNTIME)
    source, headers = ROOT / "examples/onnxruntime_session.c", "POLYOP_TEST_ONNXRUNTIME_INCLUDE"
    subprocess.check_call(
        ["cc", source, "-I", os.environ[headers], RUNTIME, f"-Wl,-rpath,{folder}"], cwd=folder
    )
    command = [folder / "a.out", plugin.get_library_path(), folder / "model.onnx"]
    assert subprocess.check_output(command, text=True).splitlines() == [
        f"on {polyop.devices()[0].name}",
        "y: 3 5 7",
    ]


def test_the_docs_programs(folder):
    page = (ROOT / "docs/onnxruntime.md").read_text()
    code = "".join(re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.M))
    promised = re.findall(r"^print\(.*  # (.*)", code, re.MULTILINE)
    assert promised
    assert python(folder, code).splitlines() == promised


def test_without_drivers_there_are_no_devices(folder):
    program = """
import onnxruntime, polyop, polyop.onnxruntime as plugin
onnxruntime.register_execution_provider_library("polyop", plugin.get_library_path())
assert "polyop" not in [it.ep_name for it in onnxruntime.get_ep_devices()]
try:
    plugin.session_options()
except polyop.NotSupportedError as error:
    print(error)
"""
    nowhere = str(folder / "none")
    assert "install" in python(folder, program, VK_ICD_FILENAMES=nowhere, OCL_ICD_VENDORS=nowhere)


UNREGISTERED = """
import numpy, onnxruntime, polyop.onnxruntime as plugin

for _ in range(2):
    session = onnxruntime.InferenceSession("model.onnx", plugin.session_options())
    ones, number = numpy.ones((1, 3), "f"), plugin.device_number()
    value = onnxruntime.OrtValue.ortvalue_from_numpy(ones, "gpu", number)
    onnxruntime.unregister_execution_provider_library("polyop")
    print(session.run(None, {"x": value})[0])
    del session, value
"""


def test_sessions_and_values_outlive_the_registration(folder):
    printed = python(folder, UNREGISTERED, MALLOC_PERTURB_="165")  # spoils what is freed
    assert printed.splitlines() == 2 * ["[[3. 5. 7.]]"]


def test_an_old_onnx_runtime_is_refused():
    """A stand-in for 1.23, which has no functions of a later version."""
    messages, version = [], ctypes.create_string_buffer(b"1.23.2")
    address_of = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_uint32)
    create_status = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_int, ctypes.c_char_p)(
        lambda code, message: messages.append(message.decode()) or 1
    )
    get_api = address_of(lambda asked: ctypes.addressof(create_status) if asked <= 23 else None)
    get_version = address_of(lambda _: ctypes.addressof(version))
    runtime, count = (address_of * 2)(get_api, get_version), ctypes.c_size_t(9)
    create = ctypes.CDLL(plugin.get_library_path()).CreateEpFactories
    assert create(b"polyop", runtime, None, None, ctypes.c_size_t(4), ctypes.byref(count)) == 1
    assert messages == ["this is ONNX Runtime 1.23.2; polyop's provider needs 1.24.4 or later"]
    assert count.value == 0


# Stands before libpolyop_onnx. The device of the second run is lost from then on.
LOSER = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <polyop/onnx.h>
#include <polyop/tensor.h>

PolyopStatus polyop_model_run(PolyopModel *model, Tensor const *in, int ins, Tensor *out, int outs)
{
    static int runs;
    static PolyopDevice *lost;
    void *library = dlopen("libpolyop_onnx.so.0", RTLD_NOW | RTLD_NOLOAD);
    __typeof__(polyop_tensor_device) *device_of = dlsym(library, "polyop_tensor_device");
    __typeof__(polyop_model_run) *run = dlsym(library, "polyop_model_run");
    lost = ++runs == 2 ? device_of(in[0]) : lost;
    return device_of(in[0]) == lost ? STATUS_DEVICE_LOST : run(model, in, ins, out, outs);
}
"""
AFTER_A_LOSS = """
import numpy, onnxruntime, polyop.onnxruntime as plugin

def run(session):
    try:
        print(session.run(None, {"x": numpy.ones((1, 3), "f")})[0])
    except Exception as error:
        print("lost" if "STATUS_DEVICE_LOST" in str(error) else error)

first = onnxruntime.InferenceSession("model.onnx", plugin.session_options())
run(first), run(first)
second = onnxruntime.InferenceSession("model.onnx", plugin.session_options())
run(second), run(first)
del first
run(second)
"""


def test_a_new_session_opens_a_lost_device_again(folder):
    command = ["cc", "-shared", "-fPIC", "-I", ROOT / "include", "-xc", "-", "-o", "loser.so"]
    subprocess.run(command, input=LOSER, text=True, cwd=folder, check=True)
    right = "[[3. 5. 7.]]"
    printed = python(folder, AFTER_A_LOSS, LD_PRELOAD=str(folder / "loser.so"))
    assert printed.splitlines() == [right, "lost", right, "lost", right]
