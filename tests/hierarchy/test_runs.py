"""The hierarchy suite on each backend, and its keys."""

import json
import re

import harness
import schema

LIAR = ("--plugin", harness.BUILD / "tests/suites/libgpurun-liar.so", "--backend=liar")
ONCE = ("--set", "global.samples=1")


class Runs(harness.TestCase):
    def check_backend(self, backend, env=None):
        self.need(backend)
        # One page, an odd number, and more than one launch fills.
        config = "[hierarchy]\nsize = 4Ki, 12Ki, 33Mi"
        rows = self.results(config, *ONCE, f"--backend={backend}", env=env)["results"]
        rows = [row for row in rows if "probe" not in row["chosen"]]
        self.assertEqual(len(rows), 10)
        for row in rows:
            with self.subTest(row["case"]):
                if backend == "cpu" and row["params"]["space"] == "shared":
                    self.assertEqual(row["reason"], "the CPU has no shared memory")
                    continue
                self.assertEqual((row["status"], row["check"]), ("ok", "reference"), row["reason"])
                time = (row["device_us"] or row["host_us"])["median"]
                op = row["params"]["op"]
                expected = 1e3 * time if op == "latency" else 1e6 / time
                self.assertAlmostEqual(row["metrics"][op]["value"] / expected, 1, delta=1e-4)

    def test_cpu(self):
        self.check_backend("cpu")

    def test_vulkan(self):
        self.check_backend("vulkan")

    def test_opencl(self):
        self.check_backend("opencl")

    def test_opencl_with_small_groups(self):
        self.check_backend("opencl", {"POCL_MAX_WORK_GROUP_SIZE": "32"})

    def test_cuda(self):
        self.check_backend("cuda")

    def test_a_launch_that_loses_a_trip_is_wrong(self):
        config = "[hierarchy]\nspace = global\nsize = 4Ki, 1Mi"
        rows = self.results(config, *LIAR, status=1, env={"LIE": "last-trip"})["results"]
        self.assertEqual([row["reason_code"] for row in rows], ["mismatch"] * 4)

    def test_other_suites_record_their_working_sets(self):
        config = (
            "[gemm]\nsize = 16\nvariant = tuned\n[matvec]\nsize = 16\nvariant = tuned\n"
            "[chain]\nop = add\nlength = 5\noutput = reuse, fresh"
        )
        rows = self.results(config, *ONCE, "--backend=cpu")["results"]
        self.assertEqual([row["chosen"]["working_set"] for row in rows], [3072, 1024, 20000, 28000])

    def test_levels_are_saved_printed_and_plotted(self):
        saved = self.results(
            "[hierarchy]\nspace = global\nsize = 4Ki..1Mi*16", *ONCE, "--backend=cpu"
        )
        saved["devices"][0]["levels"] = [
            {"bytes": 49152, "latency_ns": 1.5, "bandwidth_gbs": 600.0},
            {"bytes": None, "latency_ns": 90.0, "bandwidth_gbs": None},
        ]
        path = self.folder / "run.json"
        path.write_text(json.dumps(saved))
        table = harness.gpurun("compare", path).stdout
        self.assertRegex(table, r"op=latency.*\n +size +latency \(\w+\)\n")
        self.assertRegex(table, r"op=bandwidth.*\n +size +[GT]B/s\n")
        self.assertRegex(table, r"cpu +L1 +48 KiB +1\.50 +600\n +cpu +memory +90\.0\n")
        page = harness.gpurun("compare", "--format=html", path).stdout
        self.assertIn("cpu has L1 (48 KiB, 1.50 ns, 600 GB/s), memory (90.0 ns).", page)
        self.assertEqual(len(re.findall("L1 ends at 48 KiB", page)), 2)
        self.assertEqual(schema.errors(saved), "")

    def test_a_split_cache_is_named_and_a_gap_is_stated(self):
        def table(*latencies):
            saved = self.results("[dispatch]\nbatch = 1", *ONCE, "--backend=cpu")
            for api, times in zip(("cuda", "vulkan"), ((20, 148, 271, 351), latencies)):
                sizes = (226 << 10, 25 << 20, 49 << 20, None)
                levels = [{"bytes": size, "latency_ns": ns} for size, ns in zip(sizes, times)]
                about = {"id": f"{api}:0", "backend": api, "kind": "gpu", "pci": "1"}
                saved["devices"].append(about | {"levels": levels})
            return " ".join(harness.gpurun("compare", config=json.dumps(saved)).stdout.split())

        text = table(24, 152, 275, 355)
        self.assertIn("cuda far L2 49 MiB 271", text)
        self.assertIn("vulkan has L1's latency +20%.", text)
        self.assertIn("vulkan sees the same memory as cuda", table(20.5, 150, 275, 355))


class Keys(harness.TestCase):
    def cases(self, keys):
        done = harness.gpurun("--dry-run", config=f"[hierarchy]\n{keys}")
        self.assertEqual(done.returncode, 0, done.stderr)
        return re.findall(r"size=(\d+) space=(\w+)", done.stdout)

    def test_shared_memory_takes_the_sizes_that_fit(self):
        shared = [size for size, space in self.cases("op = latency") if space == "shared"]
        self.assertEqual(shared, ["16384"])
        shared = self.cases("op = latency\nspace = shared\nsize = 8Ki..1Gi*2")
        self.assertEqual(shared, [("8192", "shared"), ("16384", "shared")])

    def test_bad_sizes_are_refused(self):
        for keys, cause in [
            ("size = 1M", "multiple of 4Ki"),
            ("space = shared\nsize = 64Ki", "at most 16Ki"),
        ]:
            done = harness.gpurun("--dry-run", config=f"[hierarchy]\n{keys}")
            self.assertEqual(done.returncode, 2)
            self.assertIn(cause, done.stderr)


if __name__ == "__main__":
    harness.main()
