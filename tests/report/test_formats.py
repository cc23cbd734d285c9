"""Every format, of real runs and of hostile text; and files as people save them."""

import csv
import html
import io
import json
import re

import harness
import samples
import schema
from samples import KEPT, device, record, row, time

CONFIG = """
[global]
backend = cpu
[dispatch]
batch = 2
[gemm]
size = 8, 3000000
variant = naive, tuned
[matvec layers]
size = 8x4 "a label"
[stream]
size = 1000
op = add
[timer]
size = 800
"""
EVIL = '=1+1|<script>\x1b[2J\x9b`a`*b*[c](d)&amp;,"\n# @e'


def hostile():
    notes = [{"code": EVIL, "text": EVIL}]
    metrics = {EVIL: {"value": 1, "unit": EVIL, "clock": None}}
    rows = [
        row("gemm", {EVIL: EVIL}, 5, EVIL, section=EVIL, label=EVIL, notes=notes, metrics=metrics),
        row("gemm", {EVIL: 2}, None, EVIL, section=EVIL, status="failed", reason=EVIL),
    ]
    return record(rows, [device(EVIL, EVIL, driver=EVIL)], title=EVIL, host={"name": EVIL})


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text), strict=True))


def as_much_as(old, new):
    """`new` without the members that have been added since `old`, at any depth."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_much_as(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [as_much_as(*pair) for pair in zip(old, new)]
    return new


class RealOutput(samples.TestCase):
    def test_a_run_meets_the_schema_and_prints_again_as_it_did(self):
        live = {"table": "run.txt", "markdown": "run.md", "csv": "run.csv", "gbench": "run.gbench"}
        live["html"] = "run.html"
        outputs = [f"--output={self.folder / name}" for name in [*live.values(), "run.json"]]
        content = self.results(CONFIG, *outputs)
        self.assertEqual({each["status"] for each in content["results"]}, {"ok", "skipped"})
        for name, path in {**live, "json": "run.json"}.items():
            again = self.compare("run.json", f"--format={name}")
            self.assertEqual(again, (self.folder / path).read_text(encoding="utf-8"), name)
        self.assertEqual(schema.errors(content), "")

    def test_merged_files_meet_the_schema_and_a_time_on_a_wrong_row_does_not(self):
        content = json.loads(self.compare(KEPT, KEPT, "--format=json"))
        self.assertEqual(schema.errors(content), "")
        timed = next(each for each in content["results"] if each["host_us"])
        timed.update(status="wrong", reason="off", reason_code="mismatch")
        self.assertIn("ValidationError", schema.errors(content))

    def test_format_version_1_is_read_for_good(self):
        kept = json.loads(KEPT.read_text(encoding="utf-8"))
        again = json.loads(self.compare(KEPT, "--format=json"))
        self.assertEqual(as_much_as(kept, again), kept)
        self.assertEqual(schema.errors(kept), "")


class Formats(samples.TestCase):
    ROWS = [
        row("gemm", {"size": "2x2x2"}, 20, device_us=time(12.5), work={"flops": 1e5}, label="a,b"),
        row("stream", {"op": "add"}, status="skipped", reason="too big"),
    ]

    def test_a_suite_that_this_build_lacks_prints_in_every_format_and_is_compared(self):
        def save(name, microseconds):
            one = row("sort", {"keys": 7}, microseconds, work={"bytes": 4e6})
            return self.save(name, record([one]))

        old, new = save("old.json", 125), save("new.json", 250)
        for name in ("table", "json", "csv", "markdown", "html", "gbench"):
            with self.subTest(name):
                option = f"--format={name}"
                self.assertRegex(self.compare(old, option), r"(?s)sort.*\b125\b")
                self.assertRegex(self.compare(old, new, option), r"(?s)sort.*\b125\b.*\b250\b")
        self.assertIn("keys=7: 100.0% slower", self.compare("--baseline", old, new, status=1))
        self.assertRegex(self.compare("--outliers", old, new), r"new .* sort +slow")

    def test_csv_has_a_line_for_each_row_and_blanks_for_what_does_not_exist(self):
        self.show(record(self.ROWS), "--output=out.csv")
        text = (self.folder / "out.csv").read_bytes().decode()
        self.assertEqual((text.count("\r\n"), text.count("\n")), (3, 3))
        timed, skipped = csv_rows(text)
        wanted = {"label": "a,b", "device_us_median": "12.5", "gflop_per_s": "8", "gb_per_s": ""}
        self.assertEqual({key: timed[key] for key in wanted}, wanted)
        wanted = {"reason": "too big", "host_us_median": "", "param.op": "add", "param.size": ""}
        self.assertEqual({key: skipped[key] for key in wanted}, wanted)

    def test_csv_gives_the_roofline_on_the_clock_of_its_rates(self):
        metrics = {"roofline": {"value": 80, "unit": "%", "clock": "device"}}
        content = record([row("matvec", {}, 20, device_us=time(5), metrics=metrics)])
        for clock, share in (("host", "20"), ("device", "80")):
            (line,) = csv_rows(self.show(content, "--format=csv", f"--metric={clock}"))
            self.assertEqual((line["rate_clock"], line["metric.roofline"]), (clock, share))

    def test_a_metric_says_that_it_does_not_follow_the_statistic(self):
        metrics = {"later_touch": {"value": 8, "unit": "us", "clock": "host"}}
        content = record([row("alloc", {}, 20, metrics=metrics)])
        self.assertIn("--stat does not apply", self.show(content, "--stat=min"))
        self.assertNotIn("--stat", self.show(content))

    def test_gbench_has_no_time_for_a_row_that_is_not_ok(self):
        self.show(record(self.ROWS), "--output=out.gbench.json")
        content = json.loads((self.folder / "out.gbench.json").read_text())
        (run,) = content["benchmarks"]
        wanted = {"name": "vulkan:0/gemm/size=2x2x2", "real_time": 12.5, "cpu_time": 20}
        self.assertEqual({key: run[key] for key in wanted}, wanted)
        self.assertEqual((run["time_unit"], run["flops_per_second"]), ("us", 8e9))
        self.assertEqual(content["not_measured"][0]["reason"], "too big")

    def test_the_range_of_a_few_samples_in_an_old_file_is_not_shown_as_an_interval(self):
        for count in range(2, 7):
            few = {**time(10, spread=0.37), "samples": count}
            old = record([row("stream", {"size": 8, "op": "add"}, few, device_us=few)])
            for name, sign in (
                ("table", "±37"),
                ("markdown", "±37"),
                ("html", "±37"),
                ("csv", "13.7"),
            ):
                with self.subTest(count=count, format=name):
                    self.assertEqual(sign in self.show(old, f"--format={name}"), count == 6)

    def test_markdown_has_the_terminals_figures(self):
        text = self.show(record(self.ROWS), "--format=markdown")
        self.assert_line(text, "| size | label | time (µs) | GFLOP/s |")
        self.assert_line(text, "| 2 | a,b | 12.5 ±1.0% | 8.00 |")
        self.assert_line(text, "- **a** skipped: too big")


class TextStaysText(samples.TestCase):
    def reports(self, name):
        path = self.save("run.json", hostile())
        yield self.compare(path, name)
        yield self.compare(path, path, name, f"--label={path}={EVIL}")
        yield self.compare(f"--baseline={path}", path, name)
        yield self.compare("--outliers", path, path, name, status=1)

    def test_on_a_terminal(self):
        for text in self.reports("--format=table"):
            self.assertIn("<script>?[2J?", text)
            self.assertNotRegex(text, "[\x00-\x09\x0b-\x1f\x7f-\x9f]")

    def test_in_markdown(self):
        for text in self.reports("--format=markdown"):
            bare = re.sub(r"\\.|<br>|\*\*", "", text)
            self.assertNotRegex(bare, "[<>`*\\[\x1b]|(?m:^# )")
            for table in re.findall(r"(?m)(?:^\|.*\n)+", bare):
                self.assertEqual(len({line.count("|") for line in table.splitlines()}), 1, table)

    def test_in_html(self):
        for text in self.reports("--format=html"):
            self.assertIn("|<script>?[2J?`a`*b*[c](d)&amp;,", html.unescape(text))
            self.assertNotRegex(text, "\\|<script|&amp;,|[\x00-\x09\x0b-\x1f\x7f-\x9f]")

    def test_in_csv(self):
        for text in self.reports("--format=csv"):
            lines = list(csv.reader(io.StringIO(text), strict=True))
            self.assertEqual(len({len(line) for line in lines}), 1)
            fields = [field for line in lines for field in line]
            self.assertTrue(any(field.startswith("'=1+1|") for field in fields))
            self.assertFalse([field for field in fields if re.match(r"\s*[=+@-]", field)])

    def test_in_json(self):
        for text in self.reports("--format=json"):
            self.assertIn(json.dumps(EVIL)[1:-1], json.dumps(json.loads(text)))
            self.assertNotRegex(text, "[\x1b\x7f-\x9f]" if "gpurun-results" in text else "\x1b")


class Input(samples.TestCase):
    def test_a_file_reads_the_same_however_it_was_saved(self):
        content = {**json.loads(KEPT.read_text(encoding="utf-8")), "title": "µs 🚀"}
        plain = self.show(content)
        text = json.dumps(dict(reversed(content.items())), indent="\t", ensure_ascii=False)
        (self.folder / "saved.json").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
        self.assertEqual(self.compare("saved.json"), plain)
        for saved in (text.encode("utf-16"), b"\xfe\xff" + text.encode("utf-16-be")):
            (self.folder / "saved.json").write_bytes(saved)
            self.assertIn("save it as UTF-8", self.compare("saved.json", status=2))

    def test_every_bad_file_is_named_with_its_cause(self):
        good = json.dumps(record([row("gemm", {}, 5)]))
        files = {
            "cut.json": (good[:-20], "truncated"),
            "empty.json": ("", "empty"),
            "other.json": ('{"context": {}, "benchmarks": []}', "not a gpurun results file"),
            "config.json": ("[gemm]\n", "not a gpurun results file"),
            "newer.json": (good.replace('_version": 1', '_version": 2'), "version 2 is newer"),
            "deep.json": ('{"host": ' + "[" * 100000, "too deep"),
        }
        for name, (text, _) in files.items():
            (self.folder / name).write_text(text)
        message = self.compare(*files, "absent.json", status=2)
        for name, (_, cause) in {**files, "absent.json": ("", "No such file")}.items():
            self.assertRegex(message, f"{name}:.*{cause}")

    def test_a_file_over_the_limit_is_refused_unread(self):
        with open(self.folder / "big.json", "wb") as big:
            big.truncate((256 << 20) + 1)
        self.assertIn("limit of 256 MiB", self.compare("big.json", status=2))

    def test_the_limit_can_be_set(self):
        path = self.save("big.json", record([row("gemm", {}, 5)], title="x" * (3 << 19)))
        for limit, status, words in (("1", 2, "of 1 MiB"), ("2", 0, ""), ("2G", 2, "not '2G'")):
            for given in ({"config": path.read_text()}, {}):
                operands = () if given else (path,)
                env = {"GPURUN_MAX_RESULTS_MIB": limit}
                done = harness.gpurun("compare", *operands, env=env, **given)
                self.assertEqual(done.returncode, status, done.stderr)
                self.assertIn(words, done.stderr)

    def test_a_run_that_reads_no_file_ignores_the_limit(self):
        env = {"GPURUN_MAX_RESULTS_MIB": "2G"}
        (only,) = self.results("[dispatch]\nbatch = 1", "--backend=cpu", env=env)["results"]
        self.assertEqual(only["status"], "ok")

    def test_unknown_members_are_written_back(self):
        later = {"later": [1, {"a": "b"}]}
        one = row("gemm", {}, {**time(5), **later}, work={"ops": 1, **later}, **later)
        one["baseline"] = {"device": "vulkan:0", "case": "gemm", **later}
        again = json.loads(self.show(record([one], **later), "--format=json"))
        (kept,) = again["results"]
        for part in (again, kept, kept["host_us"], kept["work"], kept["baseline"]):
            self.assertEqual(part["later"], later["later"])

    def test_the_most_work_that_a_config_can_ask_for_reads_back(self):
        config = "[chain]\nop = matmul\nsize = 9e18\nlength = 1000\nchains = 1"
        path = self.folder / "huge.json"
        self.results(config, "--backend=cpu", f"--output={path}", status=1)
        (again,) = json.loads(self.compare(path, "--format=json"))["results"]
        self.assertAlmostEqual(again["work"]["flops"] / (2 * 9e18**3 * 1000), 1)


if __name__ == "__main__":
    harness.main()
