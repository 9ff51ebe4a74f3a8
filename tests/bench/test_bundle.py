"""The bundle, unpacked in another folder and run as on a machine that has nothing of polyop's."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

# Stands for the command on a machine with NVIDIA's libraries: like the loaders, it shows a device
# only if a manifest names its library. Its conform does not stop when asked, and its bench does.
FAKE_POLYOP = """#!/bin/bash
case $1 in
devices)
    grep -qs libEGL_nvidia "${XDG_DATA_DIRS%%:*}"/vulkan/icd.d/*.json &&
        echo '* vulkan:0  NVIDIA X1  discrete GPU  1.0'
    grep -qs libnvidia-opencl "$OCL_ICD_VENDORS"/*.icd &&
        echo '  opencl:0  NVIDIA X1  discrete GPU  1.0'
    echo '  opencl:1  processor  CPU  1.0' ;;
conform) trap '' TERM; sleep 100 ;;
bench) [[ $3 != vulkan:0 ]] || exec sleep 100 ;;
esac
"""


class Bundle(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(suffix=" elsewhere")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        subprocess.run(
            ["tar", "xzf", os.environ["POLYOP_TEST_BUNDLE"]], cwd=self.folder, check=True
        )
        self.bundle = self.folder / "polyop-bundle"
        self.reports = self.folder / "polyop-reports"

    def check_gpu(self, *arguments, **variables):
        environment = {**os.environ, "POLYOP_BENCH_PYTHON": sys.executable, **variables}
        del environment["PYTHONPATH"]
        command = [self.bundle / "check-gpu", *arguments]
        return subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True
        )

    def use_fake_nvidia(self):
        (self.bundle / "bin/polyop").write_text(FAKE_POLYOP)
        libraries = self.folder / "nvidia/lib64"
        libraries.mkdir(parents=True)
        for name in ("libGLX_nvidia.so.0", "libEGL_nvidia.so.0", "libnvidia-opencl.so.1"):
            (libraries / name).touch()
        return {"NVIDIA_PREFIX": str(libraries.parent)}

    def test_programs_use_the_bundles_library(self):
        for program in (self.bundle / "bin/polyop", *self.bundle.glob("bench_latency_*")):
            self.assertIn(
                f"=> {self.bundle}/", subprocess.check_output(["ldd", program], text=True)
            )

    def test_runs_a_model(self):
        model = "/usr/share/libonnx-testdata/data/node/test_constant/model.onnx"
        printed = subprocess.check_output([self.bundle / "bin/polyop", "run", model], text=True)
        self.assertIn("values: float32 [5,5]\n  1.76405 ", printed)

    def test_side_by_side_with_a_fallback(self):
        fallback = self.bundle / "fallback"
        shutil.copy(fallback / "libvulkan.so.1", fallback / "libabsent.so.1")
        run = self.check_gpu("--step", "peers", "--filter", "16M relu forward")
        self.assertEqual(run.returncode, 0, (self.reports / "log.txt").read_text())
        self.assertIn("the bundle's libabsent.so.1", run.stdout)
        self.assertNotIn("the bundle's libvulkan", run.stdout)
        (group,) = json.loads((self.reports / "peers.json").read_text())["groups"]
        self.assertEqual(list(group["cases"]["relu forward"]["seconds"]), ["polyop", "PyTorch"])
        self.assertIn("| `16M activation` | 1 | PyTorch |", (self.reports / "peers.md").read_text())

    def test_conform_that_exceeds_its_budget_still_reports(self):
        run = self.check_gpu("--step", "conform", "--seconds", "10", "--device", "vulkan")
        self.assertEqual(run.returncode, 0, run.stdout)
        report = json.loads((self.reports / "conform.json").read_text())
        self.assertEqual({case["verdict"] for case in report["cases"]}, {"pass"})

    def test_nvidia_is_found_without_manifests(self):
        run = self.check_gpu("--step", "bench", "--seconds", "10", **self.use_fake_nvidia())
        self.assertEqual(run.returncode, 0, run.stdout)
        self.assertRegex(run.stdout, r"bench vulkan:0 +out of time")
        self.assertRegex(run.stdout, r"bench opencl:0 +passed")

    def test_a_hung_step_is_killed_within_the_budget(self):
        arguments = "--step", "conform", "--seconds", "10", "--device", "vulkan"
        start = time.monotonic()
        run = self.check_gpu(*arguments, **self.use_fake_nvidia())
        self.assertLess(time.monotonic() - start, 12)
        self.assertEqual(run.returncode, 1)
        self.assertIn("FAILED: it would not stop", (self.reports / "summary.txt").read_text())

    def test_bad_arguments(self):
        for arguments in (["--seconds", "soon"], ["--step", "all"], ["--out"], ["--fast"]):
            run = self.check_gpu(*arguments)
            self.assertEqual(run.returncode, 2)
            self.assertIn(arguments[0], run.stderr)
