"""`gpurun conform` passes the shipped plugins, and fails one that breaks any of its rules."""

import harness
from harness import BUILD, gpurun

BROKEN = BUILD / "tests/conform/libgpurun-broken.so"

# What GPURUN_BREAK can name, and what the failure of that check must then say.
BREAKS = {
    "device-order": "another `name` in another process",
    "options": "open with an unknown option gave GPURUN_OK, not GPURUN_INVALID",
    "properties:missing": "`wait.spin` is missing",
    "properties:form": "`binding_alignment` is '48'",
    "null-handles": "upload(dev, NULL, bytes) gave GPURUN_OK",
    "flags": "alloc with an unknown flag gave GPURUN_OK",
    "flags:silent": "failed with no message",
    "enumerators": "unknown kind of memory gave GPURUN_OK",
    "no-emulation": "a batch to replay gave GPURUN_OK",
    "messages": "overran a buffer",
    "longer-structs": "batch_create with longer structs gave",
    "allocation": "didn't set *host to NULL",
    "out-of-memory": "1 EiB of device memory gave GPURUN_OK",
    "upload": "after an upload of 1 bytes from offset 1 to 2",
    "download": "after a download of 3 bytes from offset 4 to 8, 1 of",
    "copy": "after a copy of 17 bytes from offset 7 to 1, 1 of",
    "pinned": "after a pinned upload of 17 bytes",
    "pageable": "after an upload command of 1 bytes",
    "fill": "after a fill of 4 bytes",
    "shared": "after a kernel on shared memory",
    "launch": "after a launch of 1x1x3 groups",
    "guard-regions": "after a launch on 1004 bytes",
    "kernel-info": "allows 4294967295 threads",
    "source": "after a kernel in portable",
    "bad-source": "lacks users_file.src or line 37",
    "bad-code": "gave GPURUN_OK, not GPURUN_COMPILE",
    "fixed-group": "glsl gave GPURUN_OK, not GPURUN_INVALID",
    "batch-create": "after batch_create",
    "order": "dependent commands",
    "repeat": "after 7 repeats",
    "replay": "after replay 2",
    "in-flight": "after 5 batches and one sync",
    "independent": "after an independent batch",
    "gated": "no answer within",
    "block": "ms of the processor",
    "timestamps:long": "ms of the host's clock",
    "timestamps:short": "of the host's time around long work",
    "timestamps:zero": "read 0.000 ms",
    "own-interval": "one repeat queued behind them",
    "untimed": "not timed gave GPURUN_OK",
    "regions": "a marker region read at most",
    "extensions": "a table for gpurun.blas/19",
    "blas": "GEMM_F32: element 0",
    "tensor-maps": "past the map's end",
    "monitor": "65000 W",
    "own-kernels": "unknown entry gave GPURUN_FAILED",
    "silence": "standard output got: allocating",
    "close": "the device is still held",
}


def verdicts(done):
    """Each check's verdict and the rest of its line."""
    lines = (line.split(maxsplit=2) for line in done.stdout.splitlines()[1:-1])
    return {name: (verdict, "".join(rest)) for verdict, name, *rest in lines}


def rules():
    return dict(line.split(maxsplit=1) for line in gpurun("conform", "--list").stdout.splitlines())


class Shipped(harness.TestCase):
    def assert_conforms(self, backend, may_skip, *args):
        self.need(backend)
        done = gpurun("conform", backend, *args)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        skipped = {name for name, (verdict, _) in verdicts(done).items() if verdict != "ok"}
        self.assertLessEqual(skipped, {"blas", "monitor", "tensor-maps", "own-kernels", *may_skip})

    def test_cpu_conforms(self):
        self.assert_conforms("cpu", {"fixed-group"})

    def test_vulkan_conforms(self):
        self.assert_conforms("vulkan", set())

    def test_opencl_conforms(self):
        # tests/opencl covers CLBlast, whose GEMM takes PoCL long to compile.
        self.assert_conforms("opencl", {"replay", "independent", "block"}, "--skip=blas")

    def test_cuda_conforms(self):
        self.assert_conforms("cuda", {"fixed-group"})


class Broken(harness.TestCase):
    def test_with_nothing_broken_the_wrapper_passes(self):
        done = gpurun("conform", BROKEN)
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertEqual(list(verdicts(done)), list(rules()))
        for name in ("monitor", "tensor-maps", "own-kernels"):
            self.assertEqual(verdicts(done)[name][0], "ok")

    def test_every_check_has_a_plugin_that_breaks_it(self):
        self.assertEqual({way.split(":")[0] for way in BREAKS}, set(rules()))

    def test_a_broken_rule_fails_its_check_and_is_quoted(self):
        rule_of = rules()
        for way, finding in BREAKS.items():
            with self.subTest(way):
                name = way.split(":")[0]
                hurry = ["--timeout=1s"] if name == "gated" else []
                done = gpurun(
                    "conform", BROKEN, f"--check={name}", *hurry, env={"GPURUN_BREAK": way}
                )
                verdict, rest = verdicts(done)[name]
                if verdict == "skip" and name == "blas":
                    self.skipTest(rest)
                self.assertEqual((done.returncode, verdict), (1, "FAIL"), done.stdout)
                self.assertIn(finding, rest)
                self.assertTrue(rest.endswith("RULE: " + rule_of[name]), rest)

    def test_a_crash_fails_one_check_and_the_next_runs(self):
        done = gpurun(
            "conform",
            *(BROKEN, "--check=null-handles", "--check=flags"),
            env={"GPURUN_BREAK": "null-handles:crash"},
        )
        self.assertEqual(done.returncode, 1)
        self.assertIn("signal 6", verdicts(done)["null-handles"][1])
        self.assertEqual(verdicts(done)["flags"][0], "ok")
        self.assertTrue(done.stdout.endswith("1 ok, 0 skipped, 1 failed\n"))


class CommandLine(harness.TestCase):
    def test_a_backend_is_found_through_plugin_and_device(self):
        done = gpurun("conform", "broken", f"--plugin={BROKEN}", "--device=0", "--check=fill")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertTrue(done.stdout.startswith("broken:0 "))

    def test_a_bare_file_name_is_a_file_in_the_current_folder(self):
        done = gpurun("conform", BROKEN.name, "--check=fill", cwd=BROKEN.parent)
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_a_run_that_checked_nothing_is_no_pass(self):
        self.assertEqual(gpurun("conform", "cpu", "--check=tensor-maps").returncode, 1)

    def test_mistakes_are_named_with_the_usual_statuses(self):
        (self.folder / "text.so").write_text("no plugin")
        for args, status, message in [
            ([], 2, "one backend or plugin"),
            (["cpu", "vulkan"], 2, "one backend or plugin"),
            (["cpuu"], 2, "did you mean 'cpu'"),
            (["cpu", "--colour"], 2, "unknown option '--colour'"),
            (["cpu", "--device"], 2, "--device needs a value"),
            (["cpu", "--check=speed"], 2, "unknown check 'speed'"),
            (["cpu", "--timeout=soon"], 2, "not 'soon'"),
            (["missing.so"], 2, "missing.so: No such file"),
            (["text.so"], 3, "text.so can't be loaded"),
            (["cpu", "--device=7"], 3, "no device matches '7'"),
        ]:
            with self.subTest(args):
                done = gpurun("conform", *args, cwd=self.folder)
                self.assertEqual((done.returncode, done.stdout), (status, ""))
                self.assertIn(message, done.stderr)


if __name__ == "__main__":
    harness.main()
