"""Tied keys, `where`, and searches. Candidates are C files for the CPU, which compile quickly."""

import json
import os
import re
import shlex
import signal
import subprocess
import time

import harness

HEAD = "[kernel k]\nsource.cpu = k.c\nentry = k\narg.y = out i32[64]\n"
# WORK is in thousands of steps. A fault's number is that of the lines below.
SOURCE = """
void k(const gpurun_native_range *range)
{
    int *y = range->args[0];
    for (volatile long i = 0; i < WORK * 1000L; i++) {}
    for (int i = 0; i < 64; i++)
        y[i] = i + (FAULT == 1);
    if (FAULT == 2) __builtin_trap();
    for (volatile int on = FAULT == 3; on;) {}
    if (FAULT == 4) y[64] = 1;
#if FAULT == 5
#error no such variant
#endif
}
"""
ON_CPU = ("--backend=cpu", "--set=backend cpu.threads=1", "--set=global.time=20ms", *harness.BRIEF)


def codes(row):
    return {note["code"] for note in row["notes"]}


def candidates(rows):
    return [row for row in rows if "point" in (row["chosen"] or {})]


class Case(harness.TestCase):
    def setUp(self):
        super().setUp()
        (self.folder / "k.c").write_text(SOURCE)

    def launch(self, keys, *options):
        """The first of `keys` is on line 5."""
        (self.folder / "k.ini").write_text(HEAD + keys)
        return harness.gpurun(*options, "k.ini", cwd=self.folder)

    def listed(self, keys, *names):
        done = self.launch(keys, "--dry-run")
        self.assertEqual(done.returncode, 0, done.stderr)
        cases = [shlex.split(line)[3:] for line in done.stdout.splitlines()[:-1]]
        params = [dict(word.split("=", 1) for word in case) for case in cases]
        return [" ".join(each[name] for name in names) for each in params]

    def search(self, keys, *options, status=0):
        """The tables and the rows."""
        done = self.launch("size = 1\n" + keys, *ON_CPU, "--output=r.json", *options)
        self.assertEqual(done.returncode, status, done.stderr + done.stdout)
        return done.stdout, json.loads((self.folder / "r.json").read_text())["results"]


class BeforeAnyDriver(Case):
    def test_groups_and_defines_follow_each_other_in_any_order(self):
        keys = (
            "size = 96\ndefine.EACH = size / group\ngroup = (TILE, TILE / ROWS)\n"
            "define.TILE = 4, 8\ndefine.ROWS = 0, 2, 3, 4\n"
            "where = ROWS > 0 &&\n  TILE % ROWS == 0 ; whole rows\n  && group != 16\n"
        )
        cases = self.listed(keys, "group", "define.EACH")
        self.assertEqual(cases, ["4x2x1 12", "4x1x1 24", "8x4x1 3"])

    def test_each_axis_has_its_own_range(self):
        for shape in ("(2..4*2, 1..3+2)", "2..4*2 x 1..3+2"):
            with self.subTest(shape):
                groups = self.listed(f"size = 1\ngroup = {shape}\n", "group")
                self.assertEqual(groups, ["2x1x1", "2x3x1", "4x1x1", "4x3x1"])

    def test_a_size_of_several_dimensions_names_its_sides_and_their_product(self):
        keys = "size = 6x5, (2, 3, 4)\ndefine.N = size * 100 + size_y * 10 + size_z\n"
        self.assertEqual(self.listed(keys, "define.N", "threads"), ["3051 6x5x1", "2434 2x3x4"])

    def test_a_space_of_billions_is_not_listed_and_its_one_candidate_is_found(self):
        keys = "".join(f"define.{name} = 1..100+1\n" for name in "ABCDE")
        keys += "size = 1\nbudget = 9\nwhere = A == 7 && B == A && C == 90 && D == 1 && E == {}\n"
        self.assertEqual(self.listed(keys.format(50), "budget"), ["9"])
        self.assertEqual(self.launch(keys.format(101), "--dry-run").returncode, 2)

    def test_where_compares_text(self):
        keys = 'size = 1\ndefine.REAL = float, double, "long int"\ndefine.N = 1, 2\nwhere = '
        keys += "(REAL == float && N == 1) || N == 2 && REAL != \"long int\" && 'float' != REAL\n"
        self.assertEqual(self.listed(keys, "define.REAL", "define.N"), ["float 1", "double 2"])
        self.assertEqual(self.listed(keys + "budget = 9\n", "budget"), ["9"])

    def test_errors_name_their_line(self):
        faults = {
            "where = A >": "where: 'A >'",
            "where = A = 1": "where: 'A = 1'",
            "where = 0 < A < 3": "chains comparisons",
            "where = T > 1\ndefine.T = float": "text can only be compared with == or !=",
            "where = A == AA": "did you mean 'A'",
            "where = AA > 1": "did you mean 'A'",
            "where = 4 / (A - 1) > 0": "divides by zero",
            "where = A > 2": "'where' leaves no combination",
            "group = (A - 1, 2)": "each side must be from 1",
            "group = (A, 1, 1, 1)": "more than 3 dimensions",
            "group = NOBODY": "NOBODY",
            "group = G\ndefine.G = group / 2": "circular",
            "define.B = C + 1\ndefine.C = B": "circular",
        }
        for keys, message in faults.items():
            for budget in ("", "budget = 5\n"):
                with self.subTest(keys, budget=budget):
                    done = self.launch(f"{keys}\nsize = 1\ndefine.A = 1, 2\n{budget}", "--dry-run")
                    self.assertEqual(done.returncode, 2)
                    self.assertRegex(done.stderr, f"^k.ini:5: .*{re.escape(message)}")
        for budget in ("0", "soon", "5M", "1, 2"):
            done = self.launch(f"budget = {budget}\nsize = 1\n", "--dry-run")
            self.assertRegex(done.stderr, "^k.ini:5: budget")


class Searches(Case):
    def test_faults_are_findings_and_the_winner_is_the_fastest_that_is_right(self):
        keys = (
            "define.WORK = 1, 300, 6000, 6001\ndefine.FAULT = 0..5+1\ngroup = WORK % 7 + 1\n"
            "where = (FAULT > 0) == (WORK == 1)\nbudget = 50\ntimeout = 500ms\n"
        )
        tables, rows = self.search(keys, "--output=r.html")
        tried = candidates(rows)
        self.assertEqual(len(tried), 8)
        by_fault = {row["params"]["define.FAULT"]: row for row in tried}
        self.assertIn("disagrees", codes(by_fault[1]))
        ends = [(by_fault[i]["status"], by_fault[i]["reason_code"]) for i in range(2, 6)]
        self.assertEqual(
            ends,
            [
                ("failed", "crash"),
                ("failed", "timeout"),
                ("wrong", "out_of_bounds"),
                ("failed", "compile"),
            ],
        )
        (best,) = [row for row in rows if "best" in codes(row)]
        self.assertEqual((best["params"]["define.WORK"], best["params"]["group"]), (300, "7"))
        self.assertNotIn("budget", best["params"])
        self.assertRegex(tables, r"define.WORK = 300\n +define.FAULT = 0\n +-DWORK=300 -DFAULT=0\n")
        self.assertRegex(tables, r"define.WORK +300 +600[01] \(≤ \+\d")
        self.assertRegex(tables, "1 failed, group = 2, WORK = 1, FAULT = 5: .*no such variant")
        self.assertIn("The winner's output outvoted that of 1", tables)
        self.assertIn("kernel k: candidates", (self.folder / "r.html").read_text())

    def test_a_switch_is_plotted_and_a_warm_row_says_so(self):
        keys = "define.WORK = 0, 1\ndefine.FAULT = 0\n[kernel other]\nsource.cpu = none.c\n"
        keys += "entry = k\nsize = 1\ncache = warm, cold\n"
        (self.folder / "none.c").write_text("void k(const gpurun_native_range *range) {}")
        tables, _ = self.search(keys, "--output=r.html")
        self.assertRegex(tables, r"\n +WORK +time.*\n +0 ")
        self.assertRegex(tables, r"\n +warm +\d.*\n +cold +\d")
        self.assertRegex((self.folder / "r.html").read_text(), r'k: define.WORK(?s:.*)"x": ?0[,.]')

    def test_two_searches_that_come_to_the_same_cases_are_no_fault(self):
        keys = "define.WORK = 1\ndefine.FAULT = 0\narg.n = u32 1, u32 size\nbudget = 1\n"
        self.assertEqual([row["status"] for row in self.search(keys)[1]], ["ok"] * 2)

    def test_an_answer_that_half_of_a_space_gives_does_not_win_by_being_tried_more(self):
        keys = (
            "define.FAULT = 0, 1\ndefine.WORK = 200 - 199 * FAULT\ngroup = 1..500+1\nbudget = 15\n"
        )
        tables, rows = self.search(keys)
        self.assertEqual([codes(row) & {"best", "disagrees"} for row in rows], [{"disagrees"}] * 15)
        self.assertIn("No output has a clear majority", tables)

    def test_the_run_fails_if_no_candidate_does_its_work(self):
        tables, _ = self.search("define.WORK = 1\ndefine.FAULT = 2, 5\nbudget = 5\n", status=1)
        self.assertIn("none of 2 candidates ran", tables)

    def test_a_duration_ends_a_search_of_a_million(self):
        keys = "define.WORK = 1..1000+1\ndefine.FAULT = 6..1005+1\nbudget = 1ms\n"
        tables, rows = self.search(keys + "define.ODD = 1, 2\nwhere = ODD == 2\n")
        self.assertRegex(tables, r"\n +define.ODD = 2\n")
        self.assertIn(len(candidates(rows)), (1, 2))
        self.assertEqual(sum("best" in codes(row) for row in rows), 1)

    def test_a_search_of_one_candidate_gives_it_to_paste(self):
        tables, _ = self.search("define.WORK = 1, 2\ndefine.FAULT = 6, 7\nbudget = 1\n")
        self.assertRegex(tables, r"\n +-DWORK=[12] -DFAULT=[67]")
        self.assertNotIn("the fastest is", tables)

    def test_a_resumed_search_keeps_its_candidates_and_spends_what_is_left(self):
        keys = "define.WORK = 1..1000+1\ndefine.FAULT = 0\nbudget = 18\n"
        (self.folder / "k.ini").write_text(f"{HEAD}size = 1\n{keys}")
        journal = self.folder / "r.json.journal"
        command = [harness.PROGRAM, *ON_CPU, "--output=r.json", "k.ini"]
        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and not (
                journal.exists() and journal.read_text().count('"point"') >= 3
            ):
                time.sleep(0.01)
            os.kill(process.pid, signal.SIGTERM)
        before = candidates(json.loads((self.folder / "r.json").read_text())["results"])
        self.assertIn(len(before), range(3, 18))
        _, rows = self.search(keys, "--resume")
        self.assertEqual(candidates(rows)[: len(before)], before)
        self.assertEqual(len({row["case"] for row in candidates(rows)}), 18)
        self.assertEqual(sum("best" in codes(row) for row in rows), 1)
        self.assertEqual(self.search(keys, "--resume")[1], rows)

    def test_the_gemm_example_has_winners_that_both_apis_have_checked(self):
        self.need("vulkan")
        self.need("opencl")
        keys = ("size=32x16x8", "budget=2", "time=10ms")
        done = harness.gpurun(
            "--backend=vulkan,opencl",
            *harness.BRIEF,
            *(f"--set=kernel.{key}" for key in keys),
            f"--output={self.folder / 'r.json'}",
            harness.SOURCE / "configs/tune-gemm.ini",
        )
        self.assertEqual(done.returncode, 0, done.stderr + done.stdout)
        rows = json.loads((self.folder / "r.json").read_text())["results"]
        winners = [row for row in rows if "best" in codes(row)]
        self.assertEqual([row["check"] for row in winners], ["peer", "peer"])
        self.assertRegex(done.stdout, r"loses on the other devices\n.*\n +\w+ +best .*\n.* best\n")
        for row in winners:
            m, n, k, pad = (
                row["params"][f"define.{x}"] for x in "TILE_M TILE_N TILE_K PAD".split()
            )
            self.assertEqual(row["metrics"]["shared_memory"]["value"], 4 * k * (m + pad + n))


class Strategy(harness.TestCase):
    def test_it_finds_more_of_a_recorded_space_than_chance_does(self):
        for name in ("convolve", "gemm"):
            space = harness.SOURCE / "bench/spaces" / name
            record = space.with_suffix(".times").read_text().partition("\n")[2]
            command = [harness.BUILD / "bench/replay-search", space.with_suffix(".ini"), "4", "60"]
            shares = subprocess.check_output(command, input=record, text=True).split()
            ours, chance = (sum(map(float, shares[i::2])) / 4 for i in (0, 1))
            self.assertGreater(ours, max(0.93, chance + 0.03), name)


if __name__ == "__main__":
    harness.main()
