"""What a run ends with: the APIs side by side, and the card's health."""

import csv
import json

import harness
import samples
from samples import device, record, row, time

APIS = ("cuda:0", "vulkan:0", "opencl:0")
LAUNCH = "one launch and its wait"
SOUND = {
    "memory_clock_mhz": "2500",
    "memory_bus_bits": "1600",  # 1000 GB/s
    "f32_lanes": "10000",
    "max_clock_mhz": "2000",  # 40 TFLOP/s
    "pcie_link": "PCIe 4 x16",  # 31.5 GB/s
    "best_pcie_link": "PCIe 4 x16",
    "power_limit_watts": "300",
    "default_power_watts": "300",
    "busy_percent": "0",
}


def card(**changed):
    return [device(api, pci="0000:01:00.0", properties=SOUND | changed) for api in APIS]


def launch(on, microseconds, spread=0.01):
    return row("dispatch", {"batch": 1}, time(microseconds, spread), on, work={"ops": 1})


def stream(rate, on=APIS[0], size=1e9, **more):
    took = time(size / rate / 1e3)
    return row("stream", {"op": "triad"}, took, on, work={"bytes": size}, device_us=took, **more)


def peak(rate, mhz=2000, on=APIS[0], **more):
    took, clock = time(1e6 / rate), {"clock": {"value": mhz, "unit": "MHz"}}
    work = {"flops": 1e9}
    return row("peak", {"type": "f32"}, took, on, work=work, device_us=took, metrics=clock, **more)


def upload(rate, size=2**24, memory="pinned"):
    params = {"size": size, "direction": "upload", "memory": memory}
    return row("transfer", params, size / rate / 1e3, APIS[0], work={"bytes": size})


def gemm(side, rate, on=APIS[0]):
    params, flops = {"size": f"{side}x{side}x{side}", "variant": "tuned"}, 2 * side**3
    return row("gemm", params, flops / rate / 1e3, on, work={"flops": flops})


def out_of_reach(made):
    why = {"status": "skipped", "reason": "too slow", "reason_code": "out_of_reach"}
    return made | why | {"host_us": None}


class Findings(samples.TestCase):
    def said(self, rows, devices=None):
        text = self.show(record(rows, devices or card()))
        return " ".join(text.split("Rows: ")[1].split())

    def test_a_lead_needs_intervals_that_are_apart(self):
        for times, spread, sentence in (
            ((5, 10, 20), 0.01, f"cuda beats vulkan and opencl in {LAUNCH} (2.00× to 4.00×)."),
            ((10, 5, 5.01), 0.01, f"vulkan and opencl beat cuda in {LAUNCH} (2.00×)."),
            ((10, 11, 12), 0.06, f"APIs cuda beats opencl in {LAUNCH} (1.20×)."),
            ((10, 10.1, 10.15), 0.01, "cuda, vulkan and opencl are tied in one launch"),
            ((10, 10.1, 10.15), 0.001, "opencl are within 3% of each other in one launch"),
            ((10, 10, 10), 0.3, "too close to call"),
            ((10, 12, 14), 0.3, "cuda, vulkan and opencl are too close to call in one launch"),
        ):  # fmt: skip
            said = self.said([launch(on, each, spread) for on, each in zip(APIS, times)])
            self.assertIn(sentence, said)
            self.assertEqual(said.count("APIs"), 1, said)

    def test_an_unsure_leader_hides_no_lead_among_the_others(self):
        rows = [launch(APIS[0], 10, 0.09), launch(APIS[1], 10.1, 0), launch(APIS[2], 10.8, 0)]
        self.assertIn(f"vulkan beats opencl in {LAUNCH} (1.07×).", self.said(rows))

    def test_the_toy_model_ranks_nothing_and_a_long_name_keeps_to_the_width(self):
        def rows(model):
            params = {"model": model, "type": "q4_0", "context": 48}
            return [row("decode", params, took, on) for on, took in zip(APIS, (50, 100))]

        said = self.said(rows("tiny"))
        self.assertIn("Decode of a toy model (q4_0, context 48) tokens/s 20000", said)
        self.assertIn("run: gpurun decode", said)
        self.assertNotIn("APIs", said)
        said = self.said(rows("tiny") + rows("large"))
        self.assertIn("cuda beats vulkan in decode (2.00×).", said)
        self.assertNotIn("run: gpurun", said)
        text = self.show(record(rows("m" * 90), card())).split("Findings")[1]
        self.assertIn("m" * 90, text)
        self.assertLessEqual(max(map(len, text.splitlines())), 120)

    def test_other_gpus_and_other_sizes_are_not_compared(self):
        two = [device(api, pci=f"0000:0{place}:00.0") for place, api in enumerate(APIS)]
        self.assertNotIn("APIs", self.said([launch(APIS[0], 5), launch(APIS[1], 50)], two))
        said = self.said([gemm(512, 900), gemm(4096, 729128), gemm(512, 1000, APIS[1])])
        self.assertIn("(512x512x512) TFLOP/s 729 ±1.0% a 1.00 ±1.0% a 4096x4096x4096", said)
        self.assertNotIn("APIs", said)
        self.assert_line(self.show(record([gemm(4096, 729128)])), "4096 188 ±1.0% 729")

    def test_a_function_call_wins_nothing(self):
        beside = {"baseline": {"device": "cpu:0", "case": "dispatch batch=1"}}
        rows = [launch("cpu:0", 0.003), launch(APIS[0], 5) | beside, launch(APIS[1], 9) | beside]
        run = record(rows, [*card(), device("cpu:0", kind="cpu")])
        text = self.show(run)
        self.assertRegex(text, r"×  cuda\b")
        self.assertIn("On the CPU this is only a function call.", text)
        self.assertNotIn("cpu", text.split("Findings")[1])
        text = self.show(run, "--label=run.json=x")
        self.assertRegex(text, r"5\.00 +±1.0% \*")
        self.assertRegex(text, r"(?s)geometric mean.*0\.00300 a.*only a function call")

    def test_sound_cards_raise_no_alarm(self):
        said = self.said([stream(300, APIS[1]), stream(850), peak(39000), upload(25)])
        self.assertIn(
            "Model X (cuda:0) is normal: memory reaches 85% of the 1000 GB/s of its clock and bus, "
            "f32 reaches 98% of its units' rate at the highest clock, transfers reach 79% of PCIe",
            said,
        )
        cached = [{"code": "in_cache", "text": "may fit"}]
        capped = [{"code": "clocks_dropped", "text": "the clock dropped at its power limit"}]
        for rows, changed in (
            ([peak(20000, mhz=1050)], {}),  # a low-power card at its own limit
            ([peak(14000, mhz=720, notes=capped)], {}),
            ([upload(12)], {"pcie_link": "PCIe 4 x8"}),
            ([upload(400)], {"pcie_link": "PCIe 4 x1"}),  # another interconnect
            ([stream(850)], {"busy_percent": "99", "power_limit_watts": "100"}),
            ([upload(0.3, size=4096), upload(5, memory="pageable")], {}),
            ([stream(100, size=1e6), stream(100, APIS[1], notes=cached)], {}),
            ([stream(100), peak(100)], {"memory_bus_bits": "?", "f32_lanes": "0"}),
        ):
            self.assertNotIn("falls short", self.said(rows, card(**changed)))

    def test_a_card_with_no_properties_is_said_not_to_be_judged(self):
        self.assertIn("Model X (cuda:0) is not judged", self.said([stream(850)], [device(APIS[0])]))
        self.assertNotIn("Health", self.said([launch(APIS[0], 5)], [device(APIS[0])]))

    def test_a_shortfall_names_its_cause(self):
        hot = [{"code": "clocks_dropped", "text": "the device's clock dropped for heat"}]
        for made, changed, cause in (
            (stream(400), {"busy_percent": "97"}, "40% of the 1000 GB/s of its clock and bus: "
             "another process had it 97% busy"),
            (peak(15000), {}, "another process may share it"),
            (peak(24000, 1200), {"power_limit_watts": "150"}, "is 150 W, and by default 300"),
            (peak(24000, 1200, notes=hot), {}, "throttled for heat"),
            (peak(6000, 300), {}, "it ran at 300 of 2000 MHz"),
            (upload(6), {"pcie_link": "PCIe 4 x4"}, "slow for a card that takes PCIe 4 x16"),
            (upload(3), {}, "10% of PCIe 4 x16: the link may be shared or running slower"),
        ):  # fmt: skip
            said = self.said([made], card(**changed))
            self.assertIn("falls short", said)
            self.assertIn(cause, said)

    def test_software_in_place_of_a_driver_is_named(self):
        soft = device("opencl:1", "pocl", "software")
        rows = [launch(APIS[0], 5), launch("opencl:1", 50)]
        self.assertIn("not on the Model X", self.said(rows, [card()[0], soft]))
        self.assertNotIn("is missing", self.said(rows, [*card(), soft]))
        many = [soft, *(device(f"cuda:{place}") for place in range(12)), card()[2]]
        self.assertNotIn("is missing", self.said(rows, many))

    def test_the_summary_is_the_findings_alone_and_names_no_host_or_path(self):
        broken = row("peak", {}, on=APIS[1], status="failed", reason="/home/ann/a/x.cl on node17")
        about = {"host": {"name": "node17"}, "gpurun_version": "9.8"}
        run = record([launch(APIS[0], 5), launch(APIS[1], 9), broken], card(), **about)
        text = self.show(run, "--format=summary", "--output=out.summary.md")
        self.assertEqual((self.folder / "out.summary.md").read_text(encoding="utf-8"), text)
        self.assertIn("| One launch and its wait | µs | 5.00 ±1.0% | 9.00 ±1.0% |", text)
        for kept in ("gpurun 9.8", "Model X, driver 1.0", "cuda beats vulkan", "failed"):
            self.assertIn(kept, text)
        self.assertNotRegex(text, "node17|ann|### dispatch")

    def test_a_case_out_of_reach_is_in_no_table_and_fails_no_gate(self):
        old = self.save("old.json", record([gemm(512, 900), gemm(2048, 900)]))
        new = self.save("new.json", record([gemm(512, 900), out_of_reach(gemm(2048, 900))]))
        self.assertNotRegex(
            self.compare(new) + self.compare(new, "--label=new.json=x"), "2048|skip"
        )
        self.assertIn("was ok, and is now not compared", self.compare(f"--baseline={old}", new))
        self.assertNotIn("2048", self.compare(f"--baseline={new}", new))

    def test_a_slow_device_leaves_out_the_upper_rung(self):
        config = "[peak]\ntype=f32\n[gemm]\nvariant=tuned\nsize=16, 16384\nskip_over=10ms"
        rows = self.results(config, "--backend=cpu")["results"]
        self.assertEqual([each["reason_code"] for each in rows], [None, None, "out_of_reach"])

    def test_data_files_say_whether_the_run_ended(self):
        for complete in (True, False):
            run = record([launch(APIS[0], 5)], complete=complete)
            lines = csv.DictReader(self.show(run, "--format=csv").splitlines())
            self.assertEqual(next(lines)["complete"], json.dumps(complete))
            context = json.loads(self.show(run, "--format=gbench"))["context"]
            self.assertIs(context["complete"], complete)


if __name__ == "__main__":
    harness.main()
