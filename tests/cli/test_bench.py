"""`polyop bench`'s exit status. tests/bench checks that it gives figures."""

import unittest

from command import CommandTest, relu


class Bench(CommandTest):
    def bench(self, *words, status):
        words = ("bench", "--seconds=0", *words)
        return self.polyop(*words, status=status, POLYOP_RESTRICT="no-float64")

    def test_unsupported_fails_only_if_alone(self):
        printed = self.bench("--case", f"{relu(0)},{relu(0, 'f64')}", status=0).stdout
        self.assertRegex(printed, f"{relu(0)} .* of peak\n{relu(0, 'f64')} +unsupported\n")
        self.assertNotIn("in float64", printed)
        self.assertIn("unsupported", self.bench("--workload=sgd", "--dtype=f64", status=1).stdout)

    def test_options_of_cases_need_cases(self):
        for option in ("--first=1", "--cut=thin"):
            self.assertIn("need --op", self.bench(option, status=2).stderr)


if __name__ == "__main__":
    unittest.main()
