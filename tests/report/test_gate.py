"""What the gate passes and fails. test_evidence.c holds its error rates."""

import json

import harness
import samples
from samples import device, record, row, time


def repeated(median, wobble=0.002):
    return time(median, runs=[median * (1 + wobble * step) for step in (-2, -1, 0, 1, 2)])


def run(host=(10, 20, 30), on_device=(5, 15, 25), wobble=0.002, **more):
    rows = [
        row("dispatch", {"batch": n}, repeated(a, wobble), device_us=repeated(b, wobble))
        for n, (a, b) in enumerate(zip(host, on_device), 1)
    ]
    return record(rows, **more)


class Gate(samples.TestCase):
    def gate(self, new, *args, old=None, status=0):
        paths = [f"--baseline={self.save('old.json', old or run())}", self.save("new.json", new)]
        return self.compare(*paths, *args, status=status)

    def test_each_case_gets_a_verdict_on_both_clocks(self):
        new = run((10, 16, 31.5), (6, 15, 25))
        found = json.loads(self.gate(new, "--format=json", status=1))
        self.assertEqual(
            [(each["clock"], each["verdict"]) for each in found["cases"]],
            [("host", "same"), ("device", "slower"), ("host", "faster"), ("device", "same")]
            + [("host", "inconclusive"), ("device", "same")],
        )
        self.assertEqual(
            found["failures"], ["vulkan:0: dispatch batch=1: 20.0% slower on the device clock"]
        )
        text = self.gate(new, status=1)
        self.assert_line(text, "1 10.0 10.0 +0.0% ±0.3 same 5.00 6.00 +20.0% ±0.4 slower")
        self.assert_line(text, "FAILED at 5%: 1 slower, 1 faster, 3 same, 1 inconclusive.")
        self.gate(new, "--threshold=25%")
        self.gate(new, "--metric=host")

    def test_a_gate_that_decided_nothing_fails_and_strict_fails_on_any_doubt(self):
        self.gate(run(), "--strict")
        self.assertIn("nothing was decided: all 6", self.gate(run(wobble=0.1), status=1))
        self.assertIn("1 inconclusive", self.gate(run((10, 20, 31.5))))
        self.gate(run((10, 20, 31.5)), "--strict", status=1)

    def test_a_steady_cpu_does_not_decide_for_the_gpu_but_a_steady_gpu_suffices(self):
        def both(gpu, cpu):
            rows = [row("dispatch", {}, repeated(9, gpu)), row("dispatch", {}, repeated(9, cpu))]
            rows[1]["device"] = "cpu:0"
            return record(rows, [device(), device("cpu:0", kind="cpu")])

        text = self.gate(both(0.1, 0.001), old=both(0.001, 0.001), status=1)
        self.assertIn("vulkan:0: nothing was decided", text)
        self.gate(both(0.001, 0.1), old=both(0.001, 0.001))

    def test_a_new_file_cannot_hide_among_others(self):
        good = [self.save(f"good{n}.json", run()) for n in (1, 2)]
        slow = run((30, 60, 90), (15, 45, 75))
        text = self.gate(slow, *good, status=1)
        self.assertIn("new/vulkan:0: dispatch batch=1: 200.0% slower on the host clock", text)
        self.assert_line(text, "FAILED at 5%: 6 slower, 0 faster, 12 same, 0 inconclusive.")
        self.compare(*good, "new.json", "--output=merged.json")
        self.assertIn("6 slower", self.compare("--baseline=old.json", "merged.json", status=1))
        for new, words in [
            (run(wobble=0.1), "nothing was decided"),
            (run(devices=[device(model="llvmpipe", kind="software")]), "software device"),
            (run(devices=[device(model="Y")]), "new: nothing to compare"),
        ]:
            self.assertIn(words, self.gate(new, *good, status=1))

    def test_new_files_may_each_hold_a_part_of_the_cases(self):
        rows = run()["results"]
        first = self.save("first.json", record(rows[:1]))
        self.assertIn("6 same", self.gate(record(rows[1:]), first))
        self.assertEqual(self.gate(record(rows[2:]), first, status=1).count("now missing"), 1)

    def test_a_slow_baseline_excuses_nothing(self):
        def flat(median):
            return record([row("dispatch", {"batch": n}, repeated(median)) for n in range(12)])

        def with_a_third(median):
            self.save("third.json", flat(median))
            return f"--baseline={self.save('second.json', flat(10))}", "--baseline=third.json"

        text = self.gate(flat(14.4), *with_a_third(30), old=flat(10), status=1)
        self.assertIn("12 slower", text)
        self.assertIn("third/vulkan:0 is left out where it took over twice", text)
        text = self.gate(flat(11.2), *with_a_third(14), old=flat(10), status=1)
        self.assertIn("0 same, 12 inconclusive", text)

    def test_baselines_of_different_drivers_are_not_pooled(self):
        def on(driver, median, year):
            rows = [row("dispatch", {}, repeated(median))]
            return record(rows, [device(driver=driver)], started=f"{year}-01-01T00:00:00Z")

        earlier = f"--baseline={self.save('earlier.json', on('1', 15, 2024))}"
        for driver, before, status in (("1", 15, 0), ("2", 10, 1), ("3", 10, 1)):
            new, old = on(driver, 12, 2026), on("2", 10, 2025)
            found = json.loads(self.gate(new, earlier, "--format=json", old=old, status=status))
            self.assertAlmostEqual(found["cases"][0]["before_us"], before, 3)
            self.assertIn("its driver or source", found["warnings"][0])

    def test_a_case_that_was_checked_must_still_be(self):
        new = run()
        new["results"][1]["check"] = "none"
        self.assertIn("batch=2: was checked (reference), now unchecked", self.gate(new, status=1))
        self.gate(new, old=new)
        self.gate(run(), old=new)

    def test_a_new_case_may_not_be_wrong_or_fail(self):
        for status in ("wrong", "failed"):
            new = run()
            new["results"].append(row("dispatch", {"batch": 9}, status=status, reason="why"))
            self.assertIn(f"batch=9: newly {status}: why", self.gate(new, status=1))

    def test_one_row_of_another_method_asks_for_a_new_baseline(self):
        new = run()
        new["results"][1]["method"] = 2
        (failure,) = json.loads(self.gate(new, "--format=json", status=1))["failures"]
        self.assertRegex(failure, "batch=2: the baseline differs in its method.*new baseline")

    def test_the_spread_of_workers_is_the_margin_even_against_a_single_process(self):
        def judged(old, new):
            new = record([row("dispatch", {}, new)])
            old = record([row("dispatch", {}, old)])
            found = json.loads(self.gate(new, "--format=json", old=old, status=1))
            (case,) = found["cases"]
            return case["verdict"], case["ratio_high"] and round(case["ratio_high"], 3)

        def workers(median, count=8):
            reach = 1.02 if count > 1 else 1
            ends = {"ci_low": median / reach, "ci_high": median * reach}
            return {**time(median), **ends, "workers": count}

        # A worker's deviation is ln(1.02) / 2.365 * sqrt(8), and t is 1.761 or 1.895.
        self.assertEqual(judged(workers(10), workers(12)), ("slower", 1.225))
        self.assertEqual(judged(time(10), workers(12)), ("slower", 1.258))
        self.assertEqual(judged(workers(10, 1), workers(10, 1)), ("inconclusive", None))
        one_sample = {**time(10, spread=0), "samples": 1}
        self.assertEqual(judged(one_sample, one_sample), ("inconclusive", None))
        three_samples = {**time(10, spread=0.015), "samples": 3}
        self.assertEqual(judged(three_samples, three_samples), ("inconclusive", 1.074))

    def test_a_case_that_was_ok_must_still_be(self):
        self.assertIn("batch=3: was ok, now missing", self.gate(run((10, 20)), status=1))
        for status in ("skipped", "wrong", "failed"):
            new = run()
            new["results"][1] = row("dispatch", {"batch": 2}, status=status, reason="why")
            self.assertIn(f"batch=2: was ok, now {status}: why", self.gate(new, status=1))
            self.gate(run(), old=new)
            self.gate(new, old=new)

    def test_an_incomplete_file_fails(self):
        self.assertIn("new is incomplete", self.gate(run(complete=False), status=1))
        self.assertIn("old is incomplete", self.gate(run(), old=run(complete=False), status=1))

    def test_a_software_device_does_not_pass_for_the_gpu(self):
        new = run(devices=[device(model="llvmpipe", kind="software")])
        self.assertIn("Model X was replaced by a software device", self.gate(new, status=1))

    def test_nothing_to_compare_fails(self):
        self.assertIn("nothing to compare", self.gate(record([]), old=record([]), status=1))
        self.assertIn("3 cases are missing", self.gate(run(devices=[device(model="Y")]), status=1))
        new = run()
        for each in new["results"]:
            each["method"] = 2
        text = self.gate(new, status=1)
        self.assertIn("nothing to compare", text)
        self.assertIn("differs in its method", text)

    def test_devices_pair_whatever_the_host_the_index_or_the_driver(self):
        old = run(devices=[device(model="llvmpipe (LLVM 15.0.6, 256 bits)")])
        moved = device("vulkan:1", "llvmpipe (LLVM 17.0.1, 256 bits)", driver="2.0")
        new = {**run(devices=[moved]), "host": {"name": "elsewhere"}}
        for each in new["results"]:
            each["device"] = "vulkan:1"
        self.assertIn("6 same", self.gate(new, old=old))

    def test_single_runs_are_called_too_narrow_and_several_baselines_widen_them(self):
        def single(median):
            return record([row("dispatch", {"batch": 1}, median)])

        self.assertIn("too narrow", self.gate(single(11.5), old=single(10), status=1))
        others = [f"--baseline={self.save(f'{us}.json', single(us))}" for us in (9, 11.2, 10.4)]
        text = self.gate(single(11.5), *others, old=single(10), status=1)
        self.assertNotIn("too narrow", text)
        self.assertIn("1 inconclusive", text)
        self.assertIn("1 slower", self.gate(single(30), *others, old=single(10), status=1))


def kernel(source, median, section="kernel k", data="00aa"):
    """As release 1.0.0 wrote it: only the case has the hash of the input file."""
    params = {"arg.x": "in x.npy", "hash": source, "source": "k.cl"}
    case = f'kernel arg.x="in f32[4] x.npy#{data}" hash={source} source=k.cl'
    return row("kernel", params, repeated(median), section=section, case=case)


class EditedKernels(samples.TestCase):
    def verdicts(self, old, new, *more, status=0):
        paths = [
            f"--baseline={self.save('old.json', record(old))}",
            self.save("new.json", record(new)),
        ]
        cases = json.loads(self.compare(*more, *paths, "--format=json", status=status))["cases"]
        return [(each["verdict"], each["source_changed"]) for each in cases]

    def test_an_edited_kernel_is_judged_and_shown_beside_the_old(self):
        old = [kernel("a1", 10)]
        self.assertEqual(self.verdicts(old, [kernel("b2", 10)]), [("same", True)])
        self.assertEqual(self.verdicts(old, [kernel("b2", 20)], status=1), [("slower", True)])
        text = self.compare("--baseline=old.json", "new.json", status=1)
        self.assertIn("the source changed since the baseline", text)
        text = self.compare("old.json", "new.json", "--relative-to=old")
        self.assertRegex(text, r"10\.0 ±1\.0% \* +20\.0 ±1\.0% a +0\.500?×")
        self.assert_line(text, "a the source changed from that of old")
        self.assertIn("0 of 2 devices", self.compare("--outliers", "old.json", "new.json"))

    def test_other_inputs_or_another_kernel_are_another_case(self):
        apart = [("missing", False), ("new", False)]
        for new in (
            kernel("a1", 10, data="00bb"),
            kernel("b2", 10, data="00bb"),
            kernel("b2", 10, "kernel other"),
        ):
            self.assertEqual(self.verdicts([kernel("a1", 10)], [new], status=1), apart)

    def test_sections_tell_like_kernels_apart_and_may_be_renamed(self):
        old = [kernel("a1", 10), kernel("b2", 30, "kernel other")]
        new = [kernel("c3", 30, "kernel other"), kernel("b2", 30)]
        self.assertEqual(self.verdicts(old, new, status=1), [("slower", True), ("same", True)])
        new = [kernel("b2", 30, "kernel renamed"), kernel("a1", 10)]
        self.assertEqual(self.verdicts(old, new), [("same", False)] * 2)

    def test_only_the_latest_source_is_the_baseline(self):
        first = f"--baseline={self.save('first.json', record([kernel('a1', 18)]))}"
        found = self.verdicts([kernel("b2", 10)], [kernel("a1", 18)], first, status=1)
        self.assertEqual(found, [("slower", True)])


if __name__ == "__main__":
    harness.main()
