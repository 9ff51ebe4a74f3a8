"""`polyop conform` can fail: each planted fault is caught, in its own case alone."""

import json
import re
import signal
import subprocess
import unittest
from xml.etree import ElementTree

from command import PLANTED, CommandTest, environment, relu

SIX = ("--op", "relu_forward", "--dtype", "f32", "--first", "6")


def verdicts(report):
    return {case["id"]: case["verdict"] for case in report["cases"] if case["verdict"] != "pass"}


class Faults(CommandTest):
    def assert_caught(self, faults, *words):
        """faults gives each one's message. A sound case follows them."""
        ids = [relu(number) for number in range(len(faults) + 1)]
        plant = " ".join(f"{case}={fault}" for case, fault in zip(ids, faults, strict=False))
        report, _ = self.conform("--case", ",".join(ids), *words, status=1, PLANT=plant)
        self.assertEqual(verdicts(report), dict.fromkeys(ids[:-1], "fail"))
        self.assertEqual(report["counts"]["pass"], 1)
        messages = {case["id"]: case.get("message") for case in report["cases"]}
        for case, message in zip(ids, faults.values(), strict=False):
            self.assertRegex(messages[case], message)

    def test_wrong_and_unwritten_values(self):
        faults = {
            "wrong": r"got [0-9].*\(1 of \d+ wrong\)",
            "unwritten": r"got -?nan.*\(1 of \d+ wrong\)",
            "scratch-read": "got -?nan",
            "leak": "device memory leaked",
        }
        for api in ("opencl", "vulkan"):
            with self.subTest(api):
                self.assert_caught(faults, "--device", api)

    def test_stray_writes(self):
        faults = {
            "overrun": r"op_relu_forward: the guard after a buffer of (\d+) .* offsets \1 to",
            "underrun": "the guard before .* offsets -4 to -1;",
            "long-copy": "the guard after",
            "scratch-overrun": "after a buffer of 100001 bytes .* offsets 100001 to 100001;",
        }
        for api in ("opencl", "vulkan"):
            with self.subTest(api):
                self.assert_caught(faults, "--device", api)

    def test_it_is_the_guards_that_catch_an_overrun(self):
        words, plant = ("--case", relu(0), "--no-guards"), f"{relu(0)}=overrun"
        self.assertFalse(self.conform(*words, PLANT=plant)[0]["guards"])
        self.assertTrue(self.conform(*words, status=1, PLANT=plant, POLYOP_GUARDS="1")[0]["guards"])

    def test_run_goes_on_after_a_crash_a_hang_and_a_lost_device(self):
        self.conform(*SIX, "--device", "vulkan")  # so that no compiling comes near the timeout
        plant = f"{relu(0)}=crash {relu(2)}=hang {relu(4)}=lost {relu(5)}=chatter"
        report, printed = self.conform(
            *SIX, "--device=vulkan", "--timeout=5", "--junit=junit.xml", status=1, PLANT=plant
        )
        self.assertEqual(verdicts(report), {relu(0): "crash", relu(2): "timeout", relu(4): "fail"})
        self.assertEqual(report["counts"]["pass"], 3)
        self.assertIn(f"CRASH {relu(0)}: the process ended with signal 9", printed)
        self.assertIn(f"TIMEOUT {relu(2)}: the process gave no answer in 5 s", printed)
        self.assertIn("FAILED: 3 passed, 3 failed (1 crashed, 1 timed out)", printed)
        suite = ElementTree.fromstring(self.read("junit.xml"))[0]
        counts = [suite.get(name) for name in ("tests", "failures", "errors")]
        self.assertEqual(counts, ["6", "1", "2"])
        errors = [error.get("type") for error in suite.iter("error")]
        self.assertEqual(errors, ["crash", "timeout"])

    def test_crash_while_closing_fails_the_run(self):
        report, _ = self.conform("--case", relu(0), status=1, PLANT=f"{relu(0)}=crash-at-exit")
        self.assertEqual((report["counts"]["pass"], report["passed"]), (1, False))
        self.assertIn("after its last case", report["problem"])

    def test_replay_line_gives_the_same_failure(self):
        plant = f"{relu(3)}=wrong"
        settings = {"POLYOP_KERNELS": "cpu", "POLYOP_RESTRICT": "staging, no-float64"}
        first, printed = self.conform(
            *SIX, "--seed=77", status=1, PLANT=plant, POLYOP_DEVICE="vulkan", **settings
        )
        (line,) = re.findall("replay: (.*)", printed)
        self.run_program(["sh", "-c", line + " --json again.json"], 1, PLANT=plant)
        again = json.loads(self.read("again.json"))
        self.assertEqual(again["device"], first["device"])
        self.assertIn("'staging, no-float64'", again["device"]["settings"])
        messages = [case["message"] for case in first["cases"] if "message" in case]
        self.assertEqual([case["message"] for case in again["cases"]], messages)

    def test_interrupt_keeps_what_has_run(self):
        stuck = "relu_backward/f32/first/0"
        with subprocess.Popen(
            [PLANTED, "conform", "--case", f"{relu(0)},{stuck}", "--json", "report.json"],
            env=environment(PLANT=f"{stuck}=hang"),
            cwd=self.folder,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            next(line for line in process.stdout if line.startswith("relu_forward"))
            process.send_signal(signal.SIGTERM)
            self.assertIn("1 of 2 cases were not run", process.stdout.read())
        self.assertEqual(process.returncode, 1)
        report = json.loads(self.read("report.json"))
        self.assertEqual((report["problem"], len(report["cases"])), ("interrupted", 1))


if __name__ == "__main__":
    unittest.main()
