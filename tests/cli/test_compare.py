"""`polyop compare`, and names that stay text in every format."""

import json
import random
import re
import subprocess
import unittest
from html.parser import HTMLParser
from xml.etree import ElementTree

from command import HOSTILE_NAME, POLYOP, CommandTest, relu

FEW = ("--op", "relu", "--dtype", "f32,f64", "--first", "1")


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def classes(self, name):
        return [attributes.get("class", "").split() for tag, attributes in self.tags if tag == name]


class Compare(CommandTest):
    def write(self, name, content):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        (self.folder / name).write_bytes(data)
        return name

    def test_devices_side_by_side(self):
        self.conform(*FEW, into="a.json")
        faulty = {"PLANT": f"{relu(0)}=wrong", "POLYOP_RESTRICT": "no-float64"}
        self.conform(*FEW, "--device=vulkan", into="b.json", status=1, **faulty)
        self.conform("--case", relu(0), into="c.json")
        files = ("--html", "page.html", "--markdown", "table.md")
        printed = self.polyop("compare", "a.json", "b.json", "c.json", *files).stdout
        self.assertRegex(printed, r"relu_forward +pass 0.00 +FAIL f32; unsupported f64 +pass 0.00")
        self.assertRegex(printed, r"relu_backward +pass 0.00 +pass 0.00; unsupported f64 +-\n")
        self.assertNotIn("relu_backward", self.polyop("compare", "--quiet", "b.json").stdout)
        self.assertIn("do not hold the same cases", printed)
        self.assertIn(r"**relu\_forward** | f32 f64 | ~~f32~~ | f32 |", self.read("table.md"))

        page = Page(self.read("page.html"))
        self.assertEqual(sum("fail" in classes for classes in page.classes("td")), 1)
        self.assertEqual(sum("over" in classes for classes in page.classes("circle")), 1)
        self.assertEqual(len(page.classes("svg")), 2)
        self.assertIn(f"--case {relu(0)}", page.text)
        self.assertNotRegex(self.read("page.html"), r"src=|href=|url\(|@import")

    def test_names_stay_text(self):
        exact = HOSTILE_NAME.replace("\udcff", "\ufffd")
        shown = exact.replace("\x1b", "\ufffd").replace("\n", " ")
        files = ("--junit", "junit.xml", "--html", "own.html")
        report, printed = self.conform("--case", relu(0), *files, PLANT_NAME=HOSTILE_NAME)
        self.assertEqual(report["device"]["name"], exact)
        self.assertEqual(printed.count(shown), 2)
        name = ElementTree.fromstring(self.read("junit.xml")).find(".//property[@name='device']")
        self.assertEqual(name.get("value"), shown)

        # Python writes it with other escapes, and a report from elsewhere may lie in any field.
        report["device"] = dict.fromkeys(report["device"], exact)
        report.update(dict.fromkeys(["library", "suite", "seed", "problem", "replay"], exact))
        report["cases"][0].update(id="<i>|/f32/", family=exact, message=exact, verdict="fail")
        files = ("--html", "both.html", "--markdown", "table.md")
        printed = self.polyop("compare", "report.json", self.write("b.json", report), *files).stdout
        self.assertIn(f"[1] {shown}", printed)
        self.assertIn(f"[2] {shown}", printed)
        self.assertNotIn("\x1b", printed)
        for file in ("own.html", "both.html"):
            page = Page(self.read(file))
            self.assertIn(shown, page.text)
            self.assertFalse({"script", "i"} & {tag for tag, _ in page.tags})
        row = re.search(r"^\| 2 \| ((?:\\.|[^|\\<*&])*) \|", self.read("table.md"), re.MULTILINE)
        self.assertEqual(re.sub(r"\\(.)", r"\1", row[1]), shown)

    def test_bad_files_are_refused_with_the_reason(self):
        good, _ = self.conform("--case", relu(0))
        text, case = json.dumps(good).encode(), good["cases"][0]
        refusals = [
            (b"", "empty"),
            (b"<html>", "not JSON"),
            (text[:-20], "ends too soon"),
            (text + text, "more follows"),
            (b"[" * 100000, "ends too soon"),
            ([good], "not a report"),
            ({**good, "format": "other"}, "not a report"),
            ({**good, "version": 2}, "version 2, and .* reads version 1; use a newer"),
            ({**good, "device": 3}, '"device"'),
            ({**good, "cases": {}}, '"cases"'),
            ({**good, "cases": [case, 7]}, r'cases\[1\], "id"'),
            ({**good, "cases": [{**case, "verdict": "maybe"}]}, '"verdict"'),
            ({**good, "cases": [{**case, "error": "0"}]}, '"error"'),
            ({**good, "cases": [{**case, "error": -1}]}, '"error"'),
        ]
        for content, reason in refusals:
            with self.subTest(reason):
                done = self.polyop("compare", self.write("bad.json", content), status=1)
                self.assertRegex(done.stderr, f"'bad.json': .*{reason}")
        self.assertIn("No such file", self.polyop("compare", "none.json", status=1).stderr)
        self.assertIn("directory", self.polyop("compare", ".", status=1).stderr)
        self.assertIn("no report", self.polyop("compare", status=2).stderr)
        self.polyop("compare", "--html", "report.json", "report.json", status=2)
        self.assertEqual(json.loads(self.read("report.json")), good)

    def test_unknown_members_are_ignored(self):
        report, _ = self.conform("--case", relu(0))
        report = {"later": {"cases": [{"version": 9}]}, **report}
        report["cases"][0] = {"later": ["id", {"verdict": "fail"}], **report["cases"][0]}
        printed = self.polyop("compare", self.write("newer.json", report)).stdout
        self.assertIn("PASSED: 1 passed", printed)
        printed = self.polyop("compare", self.write("none.json", {**report, "cases": []})).stdout
        self.assertIn("FAILED: 0 passed", printed)

    def test_damaged_files_crash_nothing(self):
        self.conform(*FEW, PLANT_NAME=HOSTILE_NAME)
        good = (self.folder / "report.json").read_bytes()
        pieces = [b"", b"\\u", b"\\ud800", b"1e999", b"null", *(bytes([c]) for c in b'{}[]":,\\\0')]
        generator, statuses = random.Random(1), set()
        for _ in range(200):
            start = generator.randrange(len(good))
            rest = good[start + generator.choice([0, 1, 1, 9]) :]
            self.write("bad.json", good[:start] + generator.choice(pieces) + rest)
            words = [POLYOP, "compare", "bad.json", "--html", "-"]
            done = subprocess.run(words, cwd=self.folder, capture_output=True, check=False)
            self.assertTrue(done.returncode == 0 or b"cannot read" in done.stderr, done.stderr)
            statuses.add(done.returncode)
        self.assertEqual(statuses, {0, 1})


if __name__ == "__main__":
    unittest.main()
