"""The cost and throughput suites give checked rows on every real backend."""

import functools
import json

import harness

CONFIG = """
[alloc]
size = 3, 4099
memory = device, pinned, shared
[transfer]
size = 1, 4194311
[chain add]
op = add
size = 1001
length = 1, 8
chains = 2
finish = sync, readback, readback-each
output = reuse, fresh
mode = direct, replay
[chain matmul]
op = matmul
size = 17
length = 2, 3, 100
finish = sync, readback-each
output = reuse, fresh
[timer]
size = 100001
regions = 3
source = marker, command
[stream]
size = 100003
[peak]
type = f32, f64, f16, i32, i8
[matvec]
size = 17
variant = naive
baseline = none
[startup]
cache = warm
"""


@functools.cache
def record_of(backend):
    done = harness.gpurun("--format=json", f"--backend={backend}", *harness.BRIEF, config=CONFIG)
    return json.loads(done.stdout)


def notes_of(row):
    return {note["code"]: note["text"] for note in row["notes"]}


class Suites:
    backend = ""

    def setUp(self):
        super().setUp()
        self.need(self.backend)
        self.record = record_of(self.backend)
        self.properties = self.record["devices"][0]["properties"]

    def offered(self, params):
        """Whether the device says that it has what the case asks for."""
        needs = {
            "modes": params["mode"],
            "memories": params.get("memory", "device").replace("pageable", "device"),
            "timer_sources": params.get("source"),
            "features": {"f64": "f64", "f16": "f16", "i8": "int_dot"}.get(params.get("type")),
        }
        return all(
            word in self.properties.get(key, "").split() for key, word in needs.items() if word
        )

    def rows(self, suite, count):
        """The suite's rows that the device offers, all of which must be ok and checked."""
        rows = [row for row in self.record["results"] if row["suite"] == suite]
        self.assertEqual(len(rows), count)
        for row in rows:
            expected = ("ok", None) if self.offered(row["params"]) else ("skipped", "unsupported")
            self.assertEqual((row["status"], row["reason_code"]), expected, row)
        rows = [row for row in rows if row["status"] == "ok"]
        self.assertTrue(rows)
        for row in rows:
            self.assertEqual(row["check"], "reference")
            self.assertGreater(row["host_us"]["median"], 0)
        return rows

    def test_alloc_times_each_step_at_sizes_that_are_no_whole_words(self):
        for row in self.rows("alloc", 18):
            self.assertIsNone(row["device_us"])
            touches = row["params"]["step"] == "first-touch"
            self.assertEqual("later_touch" in row["metrics"], touches)

    def test_transfer_counts_both_legs_and_says_where_memory_is_shared(self):
        for row in self.rows("transfer", 14):
            params = row["params"]
            legs = 2 if params["direction"] == "roundtrip" else 1
            self.assertEqual(row["work"]["bytes"], legs * params["size"])
            self.assertEqual(row["metrics"]["bandwidth"]["clock"], "host")
            shared = self.properties.get("unified_memory") == "1" and params["direction"] != "copy"
            self.assertEqual("unified_memory" in notes_of(row), shared)
            staged = self.properties.get("stages_pageable") == "1"
            self.assertEqual("staged" in notes_of(row), staged and params["memory"] == "pageable")

    def test_chain_counts_every_operation_and_submits_before_it_completes(self):
        for row in self.rows("chain", 18 + 12):
            params = row["params"]
            operations = params["chains"] * params["length"]
            each = params["size"] if params["op"] == "add" else 2 * params["size"] ** 3
            self.assertEqual(row["work"]["ops"], operations)
            self.assertEqual(row["work"]["flops"], operations * each)
            self.assertEqual(row["metrics"]["compute"]["clock"], "host")
            self.assertLess(row["submit_us"]["median"], row["host_us"]["median"])

    def test_timer_trusts_a_real_driver_and_reports_both_clocks(self):
        for row in self.rows("timer", 4):
            self.assertRegex(notes_of(row)["verdict"], "^trusted: ")
            self.assertLessEqual(row["device_us"]["median"], row["host_us"]["median"] * 1.02)
            self.assertLessEqual(
                {"clock_ratio", "host_resolution", "host_empty", "device_empty"},
                set(row["metrics"]),
            )

    def test_stream_counts_each_array_once(self):
        arrays = {"copy": 2, "scale": 2, "add": 3, "triad": 3, "dot": 2}
        for row in self.rows("stream", 5):
            self.assertAlmostEqual(
                row["work"]["bytes"], 4 * 100003 * arrays[row["params"]["op"]], delta=4
            )

    def test_peak_reports_the_same_work_on_every_device(self):
        for row in self.rows("peak", 5):
            self.assertEqual(row["work"]["flops"], 1e9)

    def test_products_get_their_share_of_the_roofline(self):
        (row,) = self.rows("matvec", 1)
        self.assertEqual(row["metrics"]["roofline"]["unit"], "%")

    def test_startup_times_six_steps(self):
        for row in self.rows("startup", 6):
            self.assertEqual(row["host_us"]["samples"], 2)


class Cpu(Suites, harness.TestCase):
    backend = "cpu"


class Vulkan(Suites, harness.TestCase):
    backend = "vulkan"


class OpenCL(Suites, harness.TestCase):
    backend = "opencl"


class Cuda(Suites, harness.TestCase):
    backend = "cuda"


if __name__ == "__main__":
    harness.main()
