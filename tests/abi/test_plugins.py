"""An old plugin goes on working, and an unfit one costs a message and nothing else."""

import json
import os
import re
import shutil
import subprocess

import harness
from harness import BUILD, SOURCE, gpurun

HERE = BUILD / "tests/abi"
FROZEN = HERE / "libgpurun-frozen.so"


class Compatible(harness.TestCase):
    def test_a_plugin_built_from_the_first_header_runs_suites(self):
        config = """
[dispatch]
batch = 5
mode = direct
wait = spin
order = dependent
[gemm]
size = 33x17x9
variant = naive
[transfer]
size = 1001
direction = roundtrip
memory = pageable
"""
        rows = self.results(config, f"--plugin={FROZEN}", "--backend=frozen")["results"]
        self.assertEqual(
            [(row["device"], row["suite"], row["status"]) for row in rows],
            [("frozen:0", suite, "ok") for suite in ("dispatch", "gemm", "transfer")],
        )
        self.assertEqual(rows[1]["check"], "reference")

    def test_the_layout_test_names_all_that_the_header_has(self):
        header = (SOURCE / "core/include/gpurun/backend.h").read_text()
        header = re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)
        wanted = set(re.findall(r"(GPURUN_\w+) =", header))
        wanted |= set(re.findall(r'#define (GPURUN_\w+) ["\d]', header))
        for struct, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", header, re.DOTALL):
            for member in body.split(";"):
                fields = re.findall(r"\(\*(\w+)\)", member)
                fields = fields or re.findall(r"(\w+)(?:\[\d+\])?\s*(?:,|$)", member)
                wanted |= {f"{struct}, {field}" for field in fields}
        pins = (SOURCE / "tests/abi/test_layout.c").read_text()
        self.assertIn("gpurun_backend, extension", wanted)
        self.assertEqual([name for name in sorted(wanted) if f"({name}," not in pins], [])

    def test_a_shipped_plugin_exports_its_entry_and_nothing_else(self):
        for plugin in BUILD.glob("libgpurun-*.so"):
            listing = subprocess.check_output(["nm", "-D", "--defined-only", plugin], text=True)
            names = [line.split()[-1] for line in listing.splitlines()]
            self.assertEqual([n for n in names if n[0] != "_"], ["gpurun_backend_v1"], plugin)


class Unfit(harness.TestCase):
    def assert_refused(self, path, cause, env=None):
        """Asked for, it is status 3. Merely found, it is listed, and the other backends run."""
        name = path.stem.removeprefix("libgpurun-")
        done = gpurun(f"--plugin={path}", f"--backend={name}", config="[dispatch]", env=env)
        self.assertEqual(done.returncode, 3, done.stderr)
        self.assertIn(str(path), done.stderr)
        self.assertIn(cause, done.stderr)

        # A program with only these two beside it, so that no slow driver starts.
        for file in (harness.PROGRAM, FROZEN, path):
            if file.parent != self.folder:
                shutil.copy(file, self.folder)
        done = subprocess.run(
            [self.folder / "gpurun", "--format=json", *harness.BRIEF, "-"],
            input="[gemm]\nsize = 8\nvariant = naive\n",
            capture_output=True,
            text=True,
            env={**os.environ, **(env or {})},
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        rows = json.loads(done.stdout)["results"]
        self.assertEqual([(row["device"], row["status"]) for row in rows], [("frozen:0", "ok")])
        self.assertIn(str(self.folder / path.name), done.stdout + done.stderr)
        self.assertIn(cause, done.stdout + done.stderr)

    def test_a_file_that_is_no_library(self):
        path = self.folder / "libgpurun-text.so"
        path.write_text("This is a long enough line of plain text to be taken for a header.\n")
        self.assert_refused(path, "invalid ELF header")

    def test_a_library_that_is_no_plugin(self):
        path = self.folder / "libgpurun-other.so"
        shutil.copy(HERE / "libabi_absent.so", path)
        self.assert_refused(path, "it has no gpurun_backend_v1")

    def test_a_missing_library(self):
        self.assert_refused(HERE / "libgpurun-needy.so", "libabi_absent.so: cannot open")

    def test_a_wrong_table(self):
        for way, cause in {
            "version": "built for plugin ABI version 2",
            "slot": "the slot `sync` is missing",
            "short": "the slot `timestamps` is missing",
            "name": "must be lower-case",
            "null": "returned NULL",
            "crash": "signal 6",
        }.items():
            with self.subTest(way):
                self.assert_refused(HERE / "libgpurun-unfit.so", cause, {"GPURUN_UNFIT": way})


if __name__ == "__main__":
    harness.main()
