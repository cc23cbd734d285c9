"""Several files side by side, and the outliers among many."""

import json
import random

import harness
import samples
from samples import device, record, row, time


def launches(times, on="vulkan:0", **more):
    return [row("dispatch", {"batch": n}, us, on, **more) for n, us in times.items()]


class SideBySide(samples.TestCase):
    def setUp(self):
        super().setUp()
        self.save("a.json", record(launches({1: 10, 2: 40, 3: 5})))
        self.save("b.json", record(launches({1: 10.1, 2: 10})))

    def test_the_best_is_marked_only_where_intervals_part(self):
        text = self.compare("a.json", "b.json")
        self.assert_line(text, "1 10.0 ±1.0% 10.1 ±1.0%")
        self.assert_line(text, "2 40.0 ±1.0% 10.0 ±1.0% *")

    def test_a_suite_that_leads_with_a_rate_is_compared_by_it(self):
        for name, us in (("a.json", 20), ("b.json", 10)):
            rows = [row("peak", {"type": t}, us, work={"flops": 1e9}) for t in ("f32", "tensor_i8")]
            self.save(name, record(rows))
        text = self.compare("a.json", "b.json", "--relative-to=a")
        self.assert_line(text, "f32 50.0 TFLOP/s ±1.0% 100 TFLOP/s ±1.0% * 2.00×")
        self.assert_line(text, "tensor_i8 50.0 TOP/s ±1.0% 100 TOP/s ±1.0% * 2.00×")

    def test_a_missing_case_is_a_blank_with_a_reason_and_is_in_no_mean(self):
        text = self.compare("a.json", "b.json")
        self.assert_line(text, "3 5.00 ±1.0% – a")
        self.assertIn("a  not run", text)
        self.assert_line(text, "dispatch 2 of 3 20.0 10.0")

    def test_ratios_are_to_the_column_named_by_label_or_by_file(self):
        for name in ("old=1", "./a.json"):
            text = self.compare(
                "a.json", "b.json", "--label", "a.json=old=1", "--relative-to", name
            )
            self.assert_line(text, "batch old=1 b vulkan speed")
            self.assert_line(text, "2 40.0 ±1.0% 10.0 ±1.0% * 4.00×")
            self.assert_line(text, "dispatch 2 of 3 20.0 10.0 1.99×")
        rows = json.loads(self.compare(".", "--relative-to=a", "--format=json"))["results"]
        self.assertEqual(rows[-1]["device"], "b/vulkan:0")
        self.assertEqual(rows[-1]["metrics"]["relative_speed"]["value"], 4)

    def test_a_file_stands_for_its_device_rather_than_its_cpu(self):
        devices = [device("cpu:0", kind="cpu"), device()]
        self.save("a.json", record(launches({2: 80}, "cpu:0") + launches({2: 40}), devices))
        self.assertIn("relative to a vulkan", self.compare("a.json", "b.json", "--relative-to=a"))

    def test_rows_of_other_methods_or_settings_get_no_ratio(self):
        for change, word in [({"method": 2}, "method"), ({"params": {"batch": 9}}, "settings")]:
            self.save("b.json", record([{**launches({2: 10})[0], **change}]))
            text = self.compare("a.json", "b.json", "--relative-to=a")
            self.assert_line(text, "dispatch 0 of 3")
            self.assertNotRegex(text, r"\d\.\d+×|% +\*")
            self.assertIn(f"differ in their {word}", text)

    def test_a_number_spelt_with_a_point_is_the_same_setting(self):
        self.save("b.json", record([{**launches({2: 10})[0], "params": {"batch": 2.0}}]))
        self.assertIn("4.00×", self.compare("a.json", "b.json", "--relative-to=a"))

    def test_a_line_is_on_one_clock(self):
        self.save("a.json", record([row("gemm", {"size": "1x2x3"}, 30, device_us=time(5))]))
        self.save("b.json", record([row("gemm", {"size": "1x2x3"}, 20)]))
        text = self.compare("a.json", "b.json")
        self.assert_line(text, "gemm (time in µs, host clock)")
        self.assert_line(text, "1x2x3 30.0 ±1.0% 20.0 ±1.0% *")

    def test_one_gpu_is_grouped_and_two_machines_stay_apart(self):
        def machine(host, uuid, *backends):
            ids = [f"{backend}:0" for backend in backends]
            rows = [launches({1: 10}, name)[0] for name in ids]
            devices = [device(name, pci="0000:01:00.0", uuid=uuid) for name in ids]
            return record(rows, devices, host={"name": host})

        self.save("a.json", machine("one", "u1", "vulkan", "cuda"))
        self.save("b.json", machine("one", "u2", "vulkan"))
        self.save("c.json", machine("one", "u1", "opencl"))
        self.save("d.json", machine("two", "u1", "vulkan"))
        text = self.compare(".")
        self.assert_line(text, "Model X Model X #2 Model X #3")
        self.assert_line(text, "batch a vulkan a cuda c opencl b vulkan d vulkan")
        self.compare(".", "--output=merged.json")
        self.assert_line(self.compare("merged.json"), "Model X Model X #2 Model X #3")

    def test_files_of_one_name_stay_apart(self):
        paths = [self.save(f"{name}/r.json", record(launches({1: 10}))) for name in "xy"]
        text = self.compare(*(path.relative_to(self.folder) for path in paths), "x/r.json")
        self.assert_line(text, "batch x/r vulkan y/r vulkan x/r #2 vulkan")

    def test_anonymous_output_names_no_host_uuid_or_path(self):
        rows = [*launches({1: 10}), row("kernel", {}, status="failed", reason="/home/ann/k.cl:1")]
        content = record(rows, [device(uuid="0a0b0c")], host={"name": "node7"}, title="on node7")
        content["config"] = "[kernel k]\nsource = home/ann/k.kernel\n"
        paths = [self.save(f"node7/node7-{rank}.json", content) for rank in (0, 1)]
        for mode in ([], paths[1:], ["--outliers"], [f"--baseline={paths[1]}"]):
            for name in ("table", "json", "csv", "markdown"):
                options = ("--anonymous", f"--format={name}", f"--label={paths[0]}=on node7")
                text = self.compare(*mode, paths[0], *options, status=int(mode == ["--outliers"]))
                self.assertNotRegex(text, "node7|0a0b0c|/ann")

    def test_a_merged_file_is_made_anonymous_and_its_devices_stay_apart(self):
        for name in ("node7", "node8"):
            self.save(f"all/{name}r0.json", record(launches({1: 10}, id=name), host={"name": name}))
        self.compare("all", "--output=merged.json")
        self.assertNotIn("node", self.compare("merged.json", "--anonymous", "--output=x.json"))
        text = self.compare("x.json", "--format=json")
        self.assertNotIn("node", text)
        ids = [each["device"] for each in json.loads(text)["results"]]
        self.assertEqual(ids, ["run1/vulkan:0", "run2/vulkan:0"])

    def test_bad_usage_is_explained(self):
        for args, cause in [
            (["--relative-to=vulkan"], "several columns; choose among: 'a vulkan', 'b vulkan'"),
            (["--relative-to=metal"], "no column"),
            (["--label=c.json=x"], "FILE=NAME"),
            (["--threshold=5%"], "need --baseline"),
            (["--outliers", "--threshold=5"], "--threshold"),
            (["--outliers", "--format=gbench"], "not verdicts"),
            (["--output=./b.json"], "being compared"),
            (["--output=x.doc"], "names no format"),
        ]:
            self.assertIn(cause, self.compare("a.json", "b.json", *args, status=2))
        (self.folder / "none").mkdir()
        self.assertIn("holds no .json", self.compare("none", status=2))
        self.assertIn("name the results", self.compare(status=2))

    def test_an_unwritable_output_fails(self):
        self.assertEqual(self.compare("a.json", "--output=absent/x.md", status=1), "")


class Outliers(samples.TestCase):
    def cluster(self, nodes, change=lambda node, content: None, status=0):
        noise = random.Random(nodes)
        for node in range(nodes):
            rows = launches({n: n * noise.lognormvariate(0, 0.02) for n in range(1, 31)})
            content = record(rows, host={"name": f"node{node}"})
            change(node, content)
            self.save(f"n{nodes}/{node}.json", content)
        found = json.loads(self.compare("--outliers", f"n{nodes}", "--format=json", status=status))
        return {(each["host"], each["problem"]) for each in found["outliers"]}

    @staticmethod
    def slow(rows, factor):
        for each in rows:
            each["host_us"] = time(each["host_us"]["median"] * factor)

    def test_noise_names_nobody_and_a_slow_node_is_named(self):
        def slow_one(node, content):
            self.slow(content["results"], 1.15 if node == 1 else 1)

        for nodes in (2, 3, 4, 40):
            self.assertEqual(self.cluster(nodes), set())
            self.assertEqual(self.cluster(nodes, slow_one), {("node1", "slow")})
        self.compare("--outliers", "n4", "--strict", status=1)

    def test_a_node_that_skips_what_others_run_or_has_lost_its_gpu_is_named(self):
        def change(node, content):
            if node == 3:
                content["devices"] = [device(model="llvmpipe", kind="software")]
            for each in content["results"][: 2 if node == 1 else 1]:
                each.update(status="skipped", reason="out of memory", host_us=None)

        self.assertEqual(self.cluster(4, change), {("node1", "skipped"), ("node3", "software")})

    def test_a_slower_model_is_no_outlier_but_one_bad_case_is(self):
        def change(node, content):
            if node < 4:
                content["devices"][0]["name"] = "Older model"
                self.slow(content["results"], 3)
            if node == 5:
                self.slow(content["results"][:1], 1.5)
            if node == 6:
                content["results"][0].update(status="wrong", reason="bit flip", host_us=None)

        self.assertEqual(self.cluster(12, change, 1), {("node5", "slow"), ("node6", "wrong")})
        text = self.compare("--outliers", "n12", status=1)
        self.assert_line(text, "vulkan Model X gpu 8 2")
        self.assert_line(text, "a bit flip")


if __name__ == "__main__":
    harness.main()
