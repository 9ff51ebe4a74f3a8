"""`polyop conform` on sound drivers: selection, exit status and reports."""

import contextlib
import json
import os
import pty
import re
import subprocess
import unittest
from xml.etree import ElementTree

from command import POLYOP, ROOT, CommandTest, environment, relu

FEW = ("--op", "relu_forward", "--first", "2")


class Selection(CommandTest):
    def ids(self, *words):
        return self.polyop("conform", "--list", *words).stdout.split()

    def operators(self, *words):
        return {case.split("/")[0] for case in self.ids(*words)}

    def test_patterns_are_what_users_would_type(self):
        expected = {
            "relu": {"relu_forward", "relu_backward"},
            "ReLU": {"relu_forward", "relu_backward"},
            "op_relu_forward": {"relu_forward"},
            "polyop_matmul": {"matmul"},
            "softmax": {"softmax_forward", "softmax_backward"},
            "conv2d": {"conv2d_forward", "conv2d_backward_data", "conv2d_backward_filter"},
            "pool?d_forward": {"pool1d_forward", "pool2d_forward", "pool3d_forward"},
            "adam*": {"adam", "adamax"},
            "metric": {"accuracy", "auc_roc", "auc_pr"},
            "op_auc": {"auc_roc", "auc_pr"},
            "exp": {"unary_exp", "unary_exp_backward"},
            "sgd,one_hot": {"sgd", "one_hot"},
        }
        for pattern, operators in expected.items():
            with self.subTest(pattern):
                self.assertEqual(self.operators("--op", pattern), operators)
        self.assertIn("log_softmax_forward", self.operators("--family", "softmax"))

    def test_conditions_combine(self):
        self.assertEqual(
            self.ids(*FEW, "--dtype=f32", "--dtype", "bf16"),
            [relu(0), relu(1), relu(0, "bf16"), relu(1, "bf16")],
        )
        narrow = [relu(0, "i8"), relu(1, "u8"), relu(0, "f16"), relu(1, "f16")]
        self.assertEqual(self.ids(*FEW, "--cut", "narrow"), narrow)
        self.assertEqual(self.ids("--case", relu(3)), [relu(3)])

    def test_ids_are_unique(self):
        ids = self.ids()
        self.assertEqual(len(ids), len(set(ids)))

    def test_minimal_set_is_the_documented_one(self):
        table = re.findall(r"^\|.*", (ROOT / "docs/standard.md").read_text("utf-8"), re.MULTILINE)
        documented = set(re.findall(r"\*\*(\w+)\*\*", "\n".join(table)))
        selected = {re.sub("_(for|back)ward.*", "", op) for op in self.operators("--minimal")}
        self.assertEqual(len(documented), 29)
        self.assertEqual(selected, documented)

    def test_support_table_has_todays_operators(self):
        page = (ROOT / "docs/support.md").read_text("utf-8").split("| family |")[1]
        names = re.findall(r"`([\w*]+)`", page)
        listed = {name.replace("*", way) for name in names for way in ("forward", "backward")}
        self.assertEqual(listed, self.operators())

    def test_mistakes_are_named(self):
        mistakes = [
            (["--op", "relu,reul"], "'reul'"),
            (["--family", "relu"], "'relu'"),
            (["--dtype", "float8"], "'float8'"),
            (["--case", f"{relu(0)},{relu(9999)}"], relu(9999)),
            (["--op", "sgd", "--minimal"], "no case"),
            (["--op", "relu,"], "'relu,'"),
            (["--op"], "--op needs a value"),
            (["--json", "--strict"], "--json needs a value"),
            (["--json", "a", "--html", "a"], "a file of its own"),
            (["--cut", "half"], "'half'"),
            (["--seed", "-1"], "'-1'"),
            (["--seed", str(2**64)], str(2**64)),
            (["--first", "0"], "'0'"),
            (["--timeout", "nan"], "'nan'"),
            (["--device", "x" * 300], "shorter than"),
            (["--quiet", "--verbose"], "exclude each other"),
            (["--list", "--junit", "a"], "--junit has no results"),
            (["--strictly"], "'--strictly'"),
        ]
        for words, message in mistakes:
            with self.subTest(words):
                self.assertIn(message, self.polyop("conform", *words, status=2).stderr)


class Running(CommandTest):
    def test_report_describes_the_run(self):
        seed = str(2**64 - 1)
        for api in ("opencl", "vulkan"):
            report, printed = self.conform(*FEW, "--dtype=f32", "--device", api, "--seed", seed)
            self.assertEqual((report["format"], report["version"]), ("polyop-conform", 1))
            self.assertEqual((report["seed"], report["passed"]), (seed, True))
            self.assertRegex(report["suite"], r"^\d+\.\d+\.\d+\+[0-9a-f]{8}$")
            self.assertEqual([case["id"] for case in report["cases"]], [relu(0), relu(1)])
            self.assertTrue(report["device"]["selector"].startswith(api))
            devices = self.polyop("devices", "--details").stdout
            for field in ("name", "kind", "driver"):
                self.assertIn(report["device"][field], devices)
                self.assertIn(report["device"][field], printed)
            self.assertRegex(printed, r"relu_forward +pass 0\.00\n\nPASSED: 2 passed, 0 failed")

    def test_seed_decides_the_errors_in_any_process(self):
        def errors(*words):
            done = self.polyop(
                "conform", "--case", "sigmoid_forward/f32/*", "--first=6", "--json", "-", *words
            )
            return [case["error"] for case in json.loads(done.stdout)["cases"]]

        first = errors("--seed", "5")
        self.assertEqual(errors("--seed", "5", "--in-process"), first)
        self.assertNotEqual(errors("--seed", "6"), first)

    def test_unsupported_fails_only_if_strict_or_alone(self):
        def run(*words, status):
            words = (*FEW, "--junit", "junit.xml", *words)
            report, printed = self.conform(*words, status=status, POLYOP_RESTRICT="no-float64")
            self.assertEqual(report["counts"]["unsupported"], 2)
            suite = ElementTree.fromstring(self.read("junit.xml"))[0]
            return [int(suite.get(name)) for name in ("failures", "errors", "skipped")], printed

        counts, printed = run("--dtype=f32,f64", status=0)
        self.assertEqual(counts, [0, 0, 2])
        self.assertRegex(printed, "pass 0.00 +unsupported")
        self.assertEqual(run("--dtype=f32,f64", "--strict", status=1)[0], [2, 0, 0])
        self.assertEqual(run("--dtype=f64", status=1)[0], [0, 1, 2])

    def test_no_device_and_no_file_are_failures(self):
        done = self.polyop("conform", *FEW, "--device", "nonesuch", status=1)
        self.assertIn("nonesuch", done.stderr)
        done = self.polyop("conform", *FEW, "--html", "missing/page.html", status=1)
        self.assertIn("missing/page.html", done.stderr)
        self.assertEqual(done.stdout, "")
        done = self.polyop("conform", "--case", relu(0), "--json", "/dev/full", status=1)
        self.assertIn("No space left", done.stderr)

    def test_a_full_standard_output_is_a_failure(self):
        for words in (["devices"], ["conform", "--case", relu(0), "--json", "-"]):
            done = self.run_program(["bash", "-c", '"$@" >/dev/full', "-", POLYOP, *words], 1)
            self.assertIn("standard output", done.stderr)

    def test_devices_fit_a_terminal(self):
        lines = self.polyop("devices").stdout.splitlines()
        self.assertIn("vulkan:0", "".join(lines))
        self.assertLessEqual(max(map(len, lines)), 100)

    def test_every_command_has_help(self):
        commands = re.findall(r"^  ([a-z]+) ", self.polyop("help").stdout, re.MULTILINE)
        self.assertIn("devices", commands)
        for command in commands:
            self.assertIn(f"usage: polyop {command}", self.polyop(command, "-h").stdout)
            self.assertIn("'--bogus'", self.polyop(command, "--bogus", status=2).stderr)

    def test_finds_itself_however_it_was_started(self):
        words = ["conform", "--case", relu(0)]
        self.run_program(["bash", "-c", 'exec -a wrapper "$@"', "-", POLYOP, *words], 0)
        libraries = self.run_program(["ldd", POLYOP], 0).stdout
        linker = re.search(r"/\S*/ld-\S+", libraries).group()
        self.run_program([linker, POLYOP, *words], 0)

    def test_progress_is_shown_on_a_terminal(self):
        ours, theirs = pty.openpty()
        subprocess.run(
            [POLYOP, "conform", *FEW, "--dtype=f32"],
            env=environment(TERM="xterm"),
            stdout=subprocess.DEVNULL,
            stderr=theirs,
            check=True,
        )
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):
            while more := os.read(ours, 4096):
                shown += more
        os.close(ours)
        self.assertRegex(shown.decode(), rf"(?s)\] 0/2 0:00 {relu(0)}.*\r +\r$")


if __name__ == "__main__":
    unittest.main()
