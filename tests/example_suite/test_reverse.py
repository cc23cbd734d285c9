"""The manual's example suite runs, and is shown by a build that has it and by one that has not."""

import json
from unittest import mock

import harness

WITH_EXAMPLE = harness.BUILD / "tests/example_suite/gpurun-with-example"


def with_example(*args, config=None):
    with mock.patch.object(harness, "PROGRAM", WITH_EXAMPLE):
        return harness.gpurun(*args, config=config, env={"GPURUN_PLUGIN_PATH": str(harness.BUILD)})


class Reverse(harness.TestCase):
    def run_on(self, backend):
        self.need(backend)
        saved = self.folder / f"{backend}.json"
        arguments = (f"--backend={backend}", f"--output={saved}", *harness.BRIEF)
        done = with_example(*arguments, config="[reverse]\nsize = 1, 100, 1000\n")
        self.assertEqual(done.returncode, 0, done.stderr + done.stdout)
        return saved, done.stdout

    def test_every_backend_gives_checked_rows(self):
        for backend in ("cpu", "vulkan", "opencl"):
            with self.subTest(backend):
                saved, table = self.run_on(backend)
                rows = json.loads(saved.read_text())["results"]
                checks = [(row["status"], row["check"]) for row in rows]
                self.assertEqual(checks, [("ok", "reference")] * 3)
                self.assertIn("GB/s", table)

    def test_its_plot_and_score_come_from_its_view_and_its_rows_print_without_it(self):
        saved, _ = self.run_on("cpu")
        page = with_example("compare", "--format=html", saved).stdout
        self.assertIn("Reversing an array", page)
        self.assertIn("<h2>Reverse</h2>", page)
        without = harness.gpurun("compare", saved)
        self.assertEqual(without.returncode, 0, without.stderr)
        self.assertRegex(without.stdout, r"(?s)reverse.*GB/s.*1000")


if __name__ == "__main__":
    harness.main()
