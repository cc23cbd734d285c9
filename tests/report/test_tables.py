"""The terminal's tables of one run."""

import harness
import samples
from samples import device, record, row, time


def gemm(variant, on_device, on="vulkan:0", **more):
    params = {"size": "100x100x100", "variant": variant, "type": "f32"}
    return row("gemm", params, 2 * on_device, on, device_us=time(on_device), **WORK, **more)


def matvec(size, cpu, gpu):
    params = {"size": size, "variant": "tuned"}
    work = {"flops": 2e5, "bytes": 4e5}
    rival = row("matvec", params, cpu, "cpu:0", work=work)
    baseline = {"device": "cpu:0", "case": rival["case"]}
    return [row("matvec", params, gpu, work=work, label=f"<{size}>", baseline=baseline), rival]


WORK = {"work": {"flops": 2e6}}
LIBRARY = {"library": "someBLAS", "library_version": "1.2"}
LADDER = [gemm("naive", 800), gemm("tuned", 100), gemm("library", 80, chosen=LIBRARY)]


class Layouts(samples.TestCase):
    def test_dispatch_is_per_batch_and_per_dispatch(self):
        rows = [
            row("dispatch", {"batch": n, "wait": "spin"}, us, work={"ops": n}, chosen={"wait": "f"})
            for n, us in [(1, 10), (100, 250)]
        ]
        text = self.show(record(rows))
        self.assert_line(text, "dispatch (host clock; wait=spin)")
        self.assert_line(text, "batch per batch (µs) per dispatch (µs)")
        self.assert_line(text, "100 250 ±1.0% 2.50")
        self.assert_line(text, "Waits: vulkan spin is f")

    def test_integer_operations_are_not_called_flops(self):
        exact = {**gemm("tensor", 100), "params": {"size": "100x100x100", "type": "i8"}}
        self.assertRegex(self.show(record([exact])), r"time \(µs\) +GOP/s")

    def test_gemm_variants_stand_side_by_side_on_the_device_clock(self):
        text = self.show(record(LADDER))
        self.assert_line(text, "time (µs) GFLOP/s vs naive vs library")
        self.assert_line(
            text, "100 800 ±1.0% 100 ±1.0% 80.0 ±1.0% 2.50 20.0 25.0 8.00× 10.0× 0.10× 0.80×"
        )
        self.assert_line(text, "Library for vulkan: someBLAS 1.2")

    def test_a_variant_of_several_types_has_a_line_for_each(self):
        rows = [
            row("gemm", {"size": "8x8x8", "variant": variant, "type": kind}, took * slower)
            for kind, took in (("f16", 40), ("i8", 20))
            for variant, slower in (("tensor", 1), ("library", 2))
        ]
        text = self.show(record(rows))
        self.assert_line(text, "type tensor library tensor")
        self.assert_line(text, "i8 20.0 ±1.0% 40.0 ±1.0% 2.00×")

    def test_rates_and_shares_follow_the_clock_and_the_stat(self):
        share = {"roofline": {"value": 50, "unit": "%", "clock": "device"}}
        content = record([gemm("tuned", 100, metrics=share)])
        self.assert_line(self.show(content), "100 100 ±1.0% 20.0 50.0")
        self.assert_line(self.show(content, "--metric=host"), "100 200 ±1.0% 10.0 25.0")
        self.assert_line(self.show(content, "--stat=min"), "100 50.0 ±1.0% 40.0 100")
        self.assert_line(self.show(content, "--stat=mean"), "100 125 ±1.0% 16.0 40.0")

    def test_another_api_lends_its_library_only_on_the_same_gpu(self):
        rows = [gemm("tuned", 100), gemm("library", 80, "cuda:0", chosen=LIBRARY)]
        for pci, lends in [("0000:01:00.0", True), ("0000:02:00.0", False)]:
            text = self.show(record(rows, [device(pci="0000:01:00.0"), device("cuda:0", pci=pci)]))
            self.assertEqual("0.80×" in text, lends)
            self.assertEqual("someBLAS 1.2 (the same GPU, through cuda)" in text, lends)

    def test_a_row_without_the_clock_says_so_and_gets_no_ratio(self):
        text = self.show(record([gemm("naive", 800), {**gemm("tuned", 100), "device_us": None}]))
        self.assert_line(text, "100 800 ±1.0% 200 ±1.0% a 2.50 10.0")
        self.assert_line(text, "a on the host clock: the row has no device time")

    def test_matvec_has_the_baseline_beside_each_row_and_a_winner_where_intervals_part(self):
        text = self.show(
            record(matvec("4x4", 1, 10) + matvec("8x8", 40, 10) + matvec("9x9", 10.1, 10))
        )
        self.assert_line(text, "size label cpu baseline vulkan speed-up winner GFLOP/s GB/s")
        self.assert_line(text, "4x4 <4x4> 1.00 ±1.0% 10.0 ±1.0% 0.10× cpu 20.0 40.0")
        self.assert_line(text, "8x8 <8x8> 40.0 ±1.0% 10.0 ±1.0% 4.00× vulkan 20.0 40.0")
        self.assert_line(text, "9x9 <9x9> 10.1 ±1.0% 10.0 ±1.0% 1.01× vulkan ≈ cpu 20.0 40.0")

    def test_a_baseline_that_differs_from_the_first_lines_is_a_footnote(self):
        rows = matvec("4x4", 1, 10) + matvec("8x8", 40, 10)
        rows[3]["chosen"] = {"library": "OpenBLAS"}
        text = self.show(record(rows))
        self.assert_line(text, "Speed-up is over the baseline: cpu, tuned")
        self.assert_line(text, "a here the baseline is cpu, tuned, OpenBLAS")

    def test_a_note_about_the_clock_that_is_not_shown_is_left_out(self):
        note = {"code": "odd", "text": "a wide host time", "clock": "host"}
        content = record([gemm("tuned", 10, notes=[note])])
        self.assertNotIn("a wide host time", self.show(content))
        self.assertIn("a wide host time", self.show(content, "--metric=HOST"))

    def test_a_wide_interval_gets_no_note_and_a_pipe_no_long_line(self):
        note = {"code": "unconverged", "text": "did not narrow"}
        rows = [row("stream", {"size": 1}, 5, f"vulkan:{i}", notes=[note]) for i in range(20)]
        text = self.show(record(rows))
        self.assertNotIn("narrow", text)
        self.assertIn(max(map(len, text.splitlines())), range(100, 121))

    def test_chain_has_submit_beside_complete_per_chain_and_per_operation(self):
        params = {"length": 3, "chains": 100}
        text = self.show(
            record([row("chain", params, 1200, submit_us=time(600), work={"ops": 300})])
        )
        self.assert_line(text, "3 12.0 ±1.0% 6.00 ±1.0% 4.00 2.00")

    def test_sizes_are_never_rounded(self):
        sizes = {4: "4 B", 4096: "4 KiB", 4000000: "4 MB", 33554433: "33554433 B"}
        text = self.show(record([row("transfer", {"size": size}, 5) for size in sizes]))
        for spelling in sizes.values():
            self.assert_line(text, f"{spelling} 5.00 ±1.0%")

    def test_timer_has_both_clocks_a_verdict_and_metrics_in_the_chosen_unit(self):
        audited = row(
            "timer",
            {"size": 8},
            2000,
            device_us=time(1500),
            notes=[{"code": "verdict", "text": "not trusted: it runs backwards"}],
            metrics={"host_empty": {"value": 12, "unit": "us", "clock": "host"}},
        )
        text = self.show(record([audited], unit="ms"))
        self.assert_line(text, "size host clock (ms) device clock (ms) verdict host empty (ms)")
        self.assert_line(text, "8 B 2.00 ±1.0% 1.50 ±1.0% not trusted a 0.0120")
        self.assert_line(text, "a not trusted: it runs backwards")

    def test_a_kernel_is_not_described_unless_it_varies(self):
        params = {"hash": "5e", "arg.x": "in f32[size]", "size": 8, "define.N": 2, "group": "64"}
        rows = [row("kernel", params, 5), row("kernel", {**params, "group": "32"}, 6)]
        self.assert_line(self.show(record(rows)), "kernel (host clock; size=8, define.N=2)")
        rows.append(row("kernel", {**params, "hash": "6f"}, 7))
        self.assert_line(self.show(record(rows)), "6f 64 7.00 ±1.0%")

    def test_an_unknown_suite_gets_a_table_too(self):
        text = self.show(record([row("sort", {"keys": 7}, 2e6, work={"bytes": 4e9})]))
        self.assert_line(text, "keys time (ms) GB/s")
        self.assert_line(text, "7 2000 ±1.0% 2.00")


class Remarks(samples.TestCase):
    def test_each_row_that_is_not_ok_has_its_reason(self):
        rows = [
            row("stream", {"size": n}, status=status, reason=f"cause {n}")
            for n, status in enumerate(["skipped", "wrong", "failed"], 1)
        ]
        text = self.show(record(rows, complete=False))
        for line in [
            "2 floats wrong b",
            "a skipped: cause 1",
            "b wrong: cause 2",
            "c failed: cause 3",
        ]:
            self.assert_line(text, line)
        self.assertIn("Incomplete", text)

    def test_notes_that_differ_in_figures_share_a_footnote_but_the_best_does_not(self):
        def noted(size, code, text):
            return row("kernel", {"size": size}, 5, notes=[{"code": code, "text": text}])

        rows = [noted(n, "slow", f"fell to {n} MHz") for n in (1, 2)]
        rows += [noted(n, "best", f"best: group={n}") for n in (3, 4)]
        text = self.show(record([*rows, row("kernel", {"size": 5}, 5, check="none")]))
        self.assert_line(text, "2 5.00 ±1.0% a")
        self.assert_line(text, "a for example: fell to 1 MHz")
        self.assert_line(text, "c best: group=4")
        self.assert_line(text, "d unchecked: nothing confirmed the answer")

    def test_a_software_device_is_marked(self):
        text = self.show(record(LADDER, [device(kind="software")]))
        self.assert_line(text, "vulkan:0 Model X [software: runs on the CPU], driver 1.0")

    def test_a_fastest_sample_of_zero_gives_no_figure(self):
        content = record([row("stream", {"size": 1}, {**time(5), "min": 0}, work={"bytes": 9})])
        self.assert_line(self.show(content, "--stat=min"), "1 floats ok")


class Width(samples.TestCase):
    def test_four_backends_stay_side_by_side_in_80_columns(self):
        rows = [
            gemm(variant, us, f"{backend}:0")
            for backend in ("cuda", "vulkan", "opencl", "cpu")
            for variant, us in [("naive", 12345), ("tuned", 3.21)]
        ]
        text = self.show(record(rows), columns=80)
        self.assertLessEqual(max(map(len, text.splitlines())), 80)
        self.assert_line(text, "variant cuda vulkan opencl cpu")
        self.assertEqual(text.count("3846×"), 4)

    def test_no_figure_is_lost_however_narrow_the_terminal(self):
        for columns in (1, 20, 45):
            text = self.show(record(LADDER), columns=columns).split("Findings")[0]
            self.assertEqual((text.count("±1.0%"), text.count("×")), (3, 4))

    def test_wide_characters_keep_columns_straight(self):
        rows = [
            row("stream", {"size": 1}, 5, label="隠れ層"),
            row("stream", {"size": 2}, 5, label="hidden"),
        ]
        lines = [line for line in self.show(record(rows)).splitlines() if "5.00" in line]
        self.assertEqual(lines[0].index("5.00") + 3, lines[1].index("5.00"))


if __name__ == "__main__":
    harness.main()
