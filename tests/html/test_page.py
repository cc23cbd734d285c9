"""The HTML report, as Chromium shows it."""

import json
import sys
import unittest

import harness
from browser import PROGRAM, Browser

sys.path.append(str(harness.SOURCE / "tests" / "report"))
import samples  # noqa: E402
from samples import device, record, row, time  # noqa: E402

GPU, CPU = "vulkan:0", "cpu:0"
PHONE = 360
EVIL = '</script><!--<script>window.ran=1</script><img src=x onerror="window.ran=1">&lt;'


def dispatch(batch, mode, microseconds, on=GPU):
    params = {"batch": batch, "mode": mode}
    return row("dispatch", params, time(microseconds, 0.1), on, work={"ops": batch})


def gemm(side, variant, gflops):
    work = {"flops": 2 * side**3, "bytes": 12 * side**2}
    params = {"size": f"{side}x{side}x{side}", "variant": variant, "type": "f32"}
    return row("gemm", params, work["flops"] / gflops / 1e3, work=work)


def upload(size):
    params = {"size": size, "direction": "upload", "memory": "pinned"}
    return row("transfer", params, 10 + size / 1e4, work={"bytes": size})


def search():
    """The CPU takes a microsecond for each unit of size, and the device always 100."""
    sizes = (25, 50, 200, 400)
    return {
        "device": GPU,
        "baseline": "cpu",
        "section": "offload",
        "case": "offload op=gemm",
        "params": {
            **{"op": "gemm", "size": "?x?x?", "data": "resident", "memory": "pageable"},
            **{"cache": "cold", "variant": "tuned", "mode": "direct", "wait": "spin"},
        },
        "outcome": "crosses",
        "crossings": [{"low": 50, "estimate": 100, "high": 200, "to": "device"}],
        "points": [{"size": n, "cpu_us": time(n), "device_us": time(100)} for n in sizes],
    }


def survey():
    rows = [
        *(dispatch(batch, "direct", 8 + 4 * batch) for batch in (1, 10, 100)),
        *(dispatch(batch, "replay", 5 + batch) for batch in (1, 10, 100)),
        *(dispatch(batch, "direct", 0.01 * batch, CPU) for batch in (1, 10, 100)),
        *(upload(size) for size in (1000, 100_000, 9_900_000)),
        *(gemm(side, "naive", 50) for side in (256, 512, 1024)),
        *(gemm(256, "tuned", 700), gemm(1024, "tuned", 600), gemm(1024, "library", 800)),
        row("stream", {"size": 1000, "op": "triad"}, 0.12, work={"flops": 2e3, "bytes": 12e3}),
        row("peak", {"type": "f32"}, 1000, work={"flops": 1e9}),
    ]
    devices = [device(GPU), device(CPU, "Chip Y", "cpu")]
    return record(rows, devices, crossovers=[search()])


@unittest.skipUnless(PROGRAM, "needs Chromium")
class Page(samples.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self):
        self.assertEqual(self.browser.complaints(), [])

    def visit(self, content, *args, status=0, **view):
        self.show(content, *args, "--output=page.html", status=status)
        self.browser.open(self.folder / "page.html", **view)
        self.assertNotRegex(self.text("main"), r"(?i)\b(inf|infinity|nan|undefined|null)\b")
        self.assertNotRegex("".join(self.browser.each("svg", "node.outerHTML")), "NaN|Infinity")

    def text(self, selector):
        """What a reader sees there."""
        shown = self.browser.each(selector, "node.offsetParent ? node.innerText : ''")
        return " ".join(" ".join(shown).split())

    def count(self, selector):
        return len(self.browser.each(selector))

    def assert_fits(self, width):
        self.assertEqual(self.browser.evaluate("document.documentElement.scrollWidth"), width)

    def test_a_longer_bar_is_faster_and_each_device_has_one_colour_of_its_own(self):
        ids = [f"vulkan:{i}" for i in range(12)]
        rows = [dispatch(1, "direct", 5 * (1 + i), on) for i, on in enumerate(ids)]
        rows += [
            gemm(side, "tuned", 10**i) | {"device": ids[i]} for i in (1, 3) for side in (2, 4, 8)
        ]
        self.visit(record(rows))
        bars = ".scorecards .card:first-child i"
        self.assertEqual(self.browser.each(bars, "node.style.width")[:2], ["100%", "50%"])
        colours = self.browser.each(bars, "getComputedStyle(node).backgroundColor")
        self.assertEqual(len(set(colours)), 12)
        lines = self.browser.each("#gemm .series", "getComputedStyle(node).color")
        self.assertEqual(lines, [colours[1], colours[3]])
        first, second = self.browser.each("#gemm .axes")
        self.assertEqual(first, second)

    def test_two_points_are_not_a_curve(self):
        self.visit(record([upload(1000), upload(9000)]))
        self.assertEqual(self.count("figure"), 0)
        self.visit(survey())
        self.assertEqual(self.browser.each("#gemm .series .curve", "node.points.length"), [3, 0, 0])

    def test_a_token_is_split_into_its_parts(self):
        parts = {"weights": 60, "attention": 10, "launch_and_wait": 30}
        metrics = {name: {"value": value, "unit": "us"} for name, value in parts.items()}
        self.visit(record([row("decode", {"model": EVIL}, 100, metrics=metrics)]), width=PHONE)
        widths = self.browser.each(".split .bar i", "node.style.width")
        self.assertEqual(widths, ["60%", "10%", "30%"])
        self.assertIn(EVIL, self.text(".split h3"))
        self.assert_fits(PHONE)

    def test_findings_come_first_then_plots_then_tables_and_the_machine(self):
        self.visit(survey())
        self.assertEqual(
            self.text("h2"), "Findings Dispatch Transfer GEMM Offload Roofline Tables Machine"
        )
        for finding in (
            "best case: replay vulkan 6.00 µs ±10%",
            "best case: batch 100, replay vulkan 1.05 µs",
            "pinned vulkan 9.90 GB/s",
            "1024x1024x1024; 0.75× the library vulkan 600 GFLOP/s",
            "Offload gemm from about 100x100x100 if the data stays on the device.",
        ):
            self.assertIn(finding, self.text("#findings"))
        markers = self.browser.each("figure", "node.querySelectorAll('.series .marker').length")
        self.assertEqual(markers, [6, 3, 6, 8, 7])
        self.assertIn("408 ±10%", self.text("#tables"))
        self.assertIn("vulkan:0 Model X", self.text("#machine"))

    def test_a_band_surrounds_its_curve(self):
        self.visit(survey())
        heights = "[...node.points].map((point) => point.y)"
        curve = self.browser.each("#dispatch .series .curve", heights)[0]
        band = self.browser.each("#dispatch .series .band", heights)[0]
        self.assertEqual(len(band), 6)
        for top, middle, bottom in zip(band, curve, reversed(band)):
            self.assertTrue(top < middle < bottom, (band, curve))

    def test_the_crossover_is_marked_where_the_curves_meet(self):
        self.visit(survey())
        before, after = (self.browser.centre("#offload .series .marker", i)["x"] for i in (1, 2))
        mark = self.browser.centre("#offload .crossover line")["x"]
        self.assertAlmostEqual(mark, (before + after) / 2, delta=1)
        self.assertIn("the device wins from about 100x100x100", self.text("#offload figcaption"))

    def test_values_show_on_hover_until_the_pointer_leaves(self):
        self.visit(survey())
        self.browser.hover(self.browser.centre("#dispatch .series .marker", 1))
        self.assertEqual(
            self.text(".tip"), "batch 10 vulkan direct 4.80 µs ±10% vulkan replay 1.50 µs ±10%"
        )
        self.browser.hover({"x": 1, "y": 1})
        self.assertEqual(self.text(".tip"), "")

    def test_arrow_keys_step_through_the_values(self):
        self.visit(survey())
        self.browser.each("#transfer .canvas > svg", "node.focus()")
        self.browser.press("ArrowLeft")
        self.assertIn("9.90 GB/s", self.text(".tip"))
        self.browser.press("ArrowLeft")
        self.assertIn("5.00 GB/s", self.text(".tip"))
        self.browser.press("Escape")
        self.assertEqual(self.text(".tip"), "")

    def test_the_legend_hides_and_shows_series(self):
        self.visit(survey())
        names = self.browser.each("#dispatch button")
        self.assertEqual(self.count("#dispatch .series"), 2)
        for name, left in (("cpu", 3), ("replay", 2), ("vulkan", 1), ("cpu", 0), ("vulkan", 1)):
            self.browser.click(self.browser.centre("#dispatch button", names.index(name)))
            self.assertEqual(self.count("#dispatch .series"), left, name)
        self.assertEqual(self.text("#dispatch [aria-pressed=false]"), "cpu replay")

    def test_on_a_phone_nothing_overflows_and_a_tap_shows_values(self):
        self.visit({**survey(), "title": "long" * 40}, width=PHONE)
        self.browser.each("details", "node.open = true")
        self.browser.tap(self.browser.centre("#transfer .series .marker", 2))
        self.assertIn("9.90 GB/s", self.text(".tip"))
        self.assert_fits(PHONE)

    def test_text_and_series_stand_out_in_light_and_in_dark(self):
        for scheme in ("light", "dark"):
            self.visit(survey(), scheme=scheme)
            card = self.luminances(".card", "backgroundColor")[0]
            self.assertEqual(card < 0.1, scheme == "dark")
            for selector, least in (("h3, .faint, td", 4.5), (".series", 3)):
                for ink in self.luminances(selector, "color"):
                    contrast = (max(ink, card) + 0.05) / (min(ink, card) + 0.05)
                    self.assertGreater(contrast, least, (scheme, selector))

    def luminances(self, selector, style):
        channels = f"getComputedStyle(node).{style}.match(/\\d+/g).map(Number)"
        weights = (0.2126, 0.7152, 0.0722)
        return [
            sum(weight * (value / 255) ** 2.2 for weight, value in zip(weights, colour))
            for colour in self.browser.each(selector, channels)
        ]

    def test_markup_in_names_stays_text(self):
        content = survey()
        content.update(title=EVIL, config=EVIL, host={EVIL: EVIL})
        content["devices"][0]["name"] = content["crossovers"][0]["label"] = EVIL
        for each in content["results"]:
            each.update(label=EVIL, section=EVIL)
        other = self.save("other.json", content)
        self.visit(content, other, f"--label={other}={EVIL.replace('=', ' ')}")
        self.browser.hover(self.browser.centre("#dispatch .series .marker"))
        for selector in ("header", "#offload h3", ".tip", "#tables", "#machine"):
            self.assertIn(EVIL, self.text(selector), selector)
        for selector in (".legend", ".scorecards"):
            self.assertIn("</script><!--<script>", self.text(selector), selector)
        self.assertEqual((self.browser.evaluate("window.ran"), self.count("img")), (None, 0))

    def test_absurd_times_leave_no_hole_in_the_page(self):
        for absurd in (1e-8, 1e14):
            content = survey()
            for each in content["results"][::2]:
                each["host_us"] = time(absurd)
            self.visit(content)
            self.assertGreater(self.count("#dispatch .series .marker"), 0)

    def test_a_comparison_plots_each_files_devices(self):
        self.visit(survey(), self.save("other.json", survey()), width=PHONE)
        self.assertEqual(self.text("#transfer button"), "run/vulkan:0 other/vulkan:0 pinned")
        self.assertEqual(self.count("#offload figure"), 2)
        self.assert_fits(PHONE)

    def test_the_gate_and_outliers_lead_with_their_verdict(self):
        old = self.save("old.json", survey())
        slow = json.loads(old.read_text())
        slow["results"][0]["host_us"] = time(120)
        self.visit(slow, f"--baseline={old}", status=1, width=PHONE)
        self.assertRegex(self.text("#findings"), "^Findings FAILED at 5%: 1 slower.*900.0% slower")
        self.assert_fits(PHONE)
        self.visit(slow, "--outliers", old)
        self.assertEqual(self.text(".verdict"), "Outliers at 5%: 1 of 4 devices, in 2 files.")
        self.assertIn("+900.0%", self.text("#tables"))

    def test_a_live_run_is_plotted(self):
        path = self.folder / "live.html"
        self.results(
            "[gemm]\nsize = 8, 16, 32\nvariant = naive", "--backend=cpu", f"--output={path}"
        )
        self.browser.open(path)
        self.assertEqual(self.count("#gemm .series .marker"), 3)


if __name__ == "__main__":
    harness.main()
