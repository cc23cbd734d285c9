"""matvec and offload with other weights than f32."""

import json

import harness

CPU = "--backend=cpu"
BLOCKS = {
    "f16": (1, 2), "bf16": (1, 2), "q8_0": (32, 34), "q4_0": (32, 18), "q5_0": (32, 22),
    "q4_k": (256, 144), "q5_k": (256, 176), "q6_k": (256, 210),
}  # fmt: skip


class Weights(harness.TestCase):
    def cases(self, config):
        done = harness.gpurun("--dry-run", config=config)
        self.assertEqual(done.returncode, 0, done.stderr)
        return [line for line in done.stdout.splitlines() if "size=" in line]

    def test_every_type_is_checked_and_rated_by_its_own_bytes(self):
        rows = self.results(f"[matvec]\nsize = 1100x1024\ntype = {', '.join(BLOCKS)}", CPU)[
            "results"
        ]
        self.assertEqual([row["params"]["type"] for row in rows], list(BLOCKS))
        for row, (length, size) in zip(rows, BLOCKS.values()):
            self.assertEqual((row["status"], row["check"]), ("ok", "reference"))
            vectors = 4 * (1024 + 2 * 1100)
            self.assertEqual(row["work"]["bytes"], 1100 * 1024 // length * size + vectors)
            self.assertIn("repacked", [note["code"] for note in row["notes"]])

    def test_a_row_that_blocks_do_not_divide_is_skipped(self):
        rows = self.results("[matvec]\nsize = 8x896\ntype = Q4_K, q5_0", CPU)["results"]
        self.assertEqual([row["status"] for row in rows], ["skipped", "ok"])
        self.assertIn("blocks of 256", rows[0]["reason"])

    def test_f32_stays_out_of_a_case_and_alone_has_other_variants(self):
        cases = self.cases("[matvec]\nsize = 32\ntype = f32, q4_0\nvariant = tuned, library")
        self.assertEqual(sorted("type=" in case for case in cases), [False, False, True])

    def test_a_global_type_that_another_suite_takes_is_still_that_suites(self):
        cases = self.cases(
            "[global]\ntype = f64\n[matvec]\nsize = 32\n[peak]\n[offload]\nsize = 32"
        )
        self.assertEqual([case for case in cases if "type=" in case and "peak" not in case], [])
        (case,) = self.cases("[global]\ntype = q8_0\n[matvec]\nsize = 32")
        self.assertIn("type=q8_0", case)

    def test_offload_searches_whole_blocks_against_the_same_type(self):
        self.need("opencl")
        config = (
            "[offload]\nop = matvec\nsize = 24x?\nsearch = 20..100\ntype = q4_0\n"
            "data = all\ncache = warm\nmodel = off"
        )
        results = self.results(config, "--backend=opencl")
        self.assertEqual({row["status"] for row in results["results"]}, {"ok"}, json.dumps(results))
        self.assertEqual({row["params"]["type"] for row in results["results"]}, {"q4_0"})
        (crossover,) = results["crossovers"]
        self.assertEqual([point["size"] for point in crossover["points"]], [32, 96])

    def test_offloads_cold_copies_follow_the_shape(self):
        config = (
            "[offload]\nop = matvec\nsize = 40x64, 64x160\ntype = q8_0\n"
            "data = resident\nmodel = off"
        )
        rows = self.results(config, CPU, "--set", "global.samples=1")["results"]
        self.assertEqual([row["status"] for row in rows], ["ok", "ok"])


if __name__ == "__main__":
    harness.main()
