"""Users' kernels on real drivers. Sections run side by side, since starting a driver is slow."""

import json
import shutil
import struct
import subprocess
from pathlib import Path

import harness

NATIVE = Path(__file__).parent / "native"
COUNT = 1000
X = [(i * 37 % 101) / 64 for i in range(COUNT)]
PORTABLE = """KERNEL(work)
BUFFER0(INOUT, float, x)
BUFFER1(INOUT, {type}, y)
VALUES(VALUE(uint, n))
BODY
    uint i = GLOBAL_X;
    {body}
END
"""


def codes(row):
    return {note["code"] for note in row["notes"]}


class KernelCase(harness.TestCase):
    def save(self, name, values, kind="f"):
        """Writes a version 1 .npy file of floats (f) or doubles (d)."""
        header = f"{{'descr': '<f{struct.calcsize(kind)}', 'fortran_order': False, "
        header += f"'shape': ({len(values)},), }}"
        data = struct.pack(f"<{len(values)}{kind}", *values)
        start = b"\x93NUMPY\x01\x00\x76\x00" + header.ljust(117).encode() + b"\n"
        (self.folder / name).write_bytes(start + data)

    def source(self, name, body, kind="float"):
        (self.folder / name).write_text(PORTABLE.format(body=body, type=kind))

    def section(self, name, body, y="out f32[size]", more=""):
        self.source(f"{name}.kernel", body, "int" if "i32" in y else "float")
        return (
            f"[kernel {name}]\nsource = {name}.kernel\nsize = {COUNT}\n"
            f"arg.x = in f32[size]\narg.y = {y}\narg.n = u32 size\n{more}\n"
        )

    def launch(self, text, *args):
        (self.folder / "k.ini").write_text(text)
        return harness.gpurun(*args, self.folder / "k.ini")

    def rows(self, text, backends, *args, status=0):
        """The rows by section's name and backend."""
        for backend in backends:
            self.need(backend)
        options = ("--format=json", "--backend=" + ",".join(backends), *harness.BRIEF, *args)
        done = self.launch(text, *options)
        self.assertEqual(done.returncode, status, done.stderr + done.stdout[-3000:])
        self.all_rows = json.loads(done.stdout)["results"]
        return {
            (row["section"].split()[-1], row["device"].split(":")[0]): row for row in self.all_rows
        }

    def assert_row(self, row, status, detail):
        """`detail` is an ok row's check, or part of another's reason."""
        self.assertEqual(row["status"], status, row)
        self.assertIn(detail, row["check"] if status == "ok" else row["reason"])
        self.assertEqual(row["host_us"] is not None, status == "ok")


class EveryBackend(KernelCase):
    def check_faults(self, backend):
        text = (
            self.section("over", "y[i] = x[i];")
            + self.section("syntax", "y[i] = no_such_name;")
            + self.section("after", "if (i < n) y[i] = x[i];")
        )
        rows = self.rows(text, [backend], status=1)
        self.assert_row(rows["over", backend], "wrong", "out of bounds, to y[1000]")
        self.assert_row(rows["syntax", backend], "failed", "no_such_name")
        self.assertRegex(rows["syntax", backend]["reason"], r"syntax\.kernel[:(]7")
        self.assert_row(rows["after", backend], "ok", "none")
        self.assertIn("unchecked", codes(rows["after", backend]))

    def test_faults_cost_one_row_on_the_cpu(self):
        self.check_faults("cpu")

    def test_faults_cost_one_row_on_vulkan(self):
        self.check_faults("vulkan")

    def test_faults_cost_one_row_on_opencl(self):
        self.check_faults("opencl")

    def test_faults_cost_one_row_on_cuda(self):
        self.check_faults("cuda")


class Checks(KernelCase):
    def test_outputs_are_held_to_their_files(self):
        self.save("start.npy", X)
        self.save("right.npy", [value + 1 for value in X], "d")
        self.save("off.npy", [(value + 1) * (1.01 if i == 777 else 1) for i, value in enumerate(X)])
        add = "if (i < n) y[i] += 1.0f;"
        start = "inout start.npy"
        text = (
            self.section("right", add, start, "expect.y = right.npy\nbytes = 8 * size")
            + self.section("off", add, start, "expect.y = off.npy")
            + self.section("loose", add, start, "expect.y = off.npy\ntolerance = 2%")
        )
        rows = self.rows(text, ["cpu"], status=1)
        self.assert_row(rows["right", "cpu"], "ok", "file")
        self.assertEqual(rows["right", "cpu"]["work"], {"ops": 1, "flops": 0, "bytes": 8000})
        self.assert_row(rows["off", "cpu"], "wrong", "y[777]")
        self.assert_row(rows["loose", "cpu"], "ok", "file")

    def test_misbehaviour_is_caught_with_nothing_to_compare(self):
        text = (
            self.section("lazy", "if (i < n - 1u) y[i] = x[i];")
            + self.section("under", "if (i < n) y[TO_INT(i) - 2000] = x[i];")
            + self.section("meddler", "if (i < n) { y[i] = 1.0f; x[5] = 9.0f; }")
        )
        rows = self.rows(text, ["cpu"], status=1)
        self.assert_row(rows["lazy", "cpu"], "wrong", "y[999] was never written")
        self.assert_row(rows["under", "cpu"], "wrong", "y[-2000]")
        self.assert_row(rows["meddler", "cpu"], "wrong", "changed x[5]")

    def test_a_crash_and_an_endless_kernel_fail_and_the_run_goes_on(self):
        text = (
            self.section("crash", "__builtin_trap();")
            + self.section("endless", "for (;;) {}", more="timeout = 1.5s")
            + self.section("after", "if (i < n) y[i] = x[i];")
        )
        rows = self.rows(text, ["cpu"], status=1)
        self.assertEqual([row["status"] for row in rows.values()], ["failed", "failed", "ok"])
        self.assertEqual(rows["endless", "cpu"]["reason_code"], "timeout")

    def test_the_majority_of_backends_outvotes_the_odd_one(self):
        self.source("odd.kernel", "if (i < n) y[i] = i == 42u ? 7.0f : x[i];")
        text = self.section("vote", "if (i < n) y[i] = x[i];", more="source.Vulkan = odd.kernel")
        rows = self.rows(text, ["cpu", "opencl", "vulkan"], status=1)
        self.assert_row(rows["vote", "cpu"], "ok", "peer")
        self.assert_row(rows["vote", "opencl"], "ok", "peer")
        self.assert_row(rows["vote", "vulkan"], "wrong", "y[42] is 7")

    def test_two_backends_that_differ_are_both_wrong(self):
        self.source("odd.kernel", "if (i < n) y[i] = i == 42u ? 7.0f : x[i];")
        text = self.section("tie", "if (i < n) y[i] = x[i];", more="source.vulkan = odd.kernel")
        for row in self.rows(text, ["cpu", "vulkan"], status=1).values():
            self.assert_row(row, "wrong", "y[42]")
            self.assertIn("no majority", row["reason"])

    def test_a_baseline_is_a_peer_too(self):
        text = self.section("pair", "if (i < n) y[i] = x[i];", more="baseline = cpu")
        rows = self.rows(text, ["vulkan"])
        self.assertEqual([row["check"] for row in rows.values()], ["peer", "peer"])

    def test_a_respelt_and_anonymous_run_is_gated_against_the_first(self):
        (self.folder / "data").mkdir()
        self.save("data/x.npy", X)
        text = self.section("k", "if (i < n) y[i] = x[i];", more="bytes = 8 * size")
        text = text.replace("in f32[size]", "in data/x.npy")
        old, new = self.folder / "old.json", self.folder / "new.json"
        self.rows(text, ["cpu"], f"--output={old}")
        self.rows(text.replace("8 * size", "8*size"), ["cpu"], f"--output={new}", "--anonymous")
        done = harness.gpurun("compare", f"--baseline={old}", new, "--format=json")
        cases = json.loads(done.stdout)["cases"]
        self.assertTrue(cases and all(case.get("ratio") for case in cases), cases)

    def test_the_best_of_each_size_is_the_fastest_of_its_leaders(self):
        text = self.section("sweep", "if (i < n) y[i] = x[i];", more="define.K = 1,2")
        self.rows(text, ["cpu"], "--set", "kernel.size=10,20")
        for size in (10, 20):
            rows = [row for row in self.all_rows if row["params"]["size"] == size]
            clock = "device_us" if all(row["device_us"] for row in rows) else "host_us"
            (best,) = (row for row in rows if "best" in codes(row))
            leaders = [row for row in rows if codes(row) & {"best", "tied"}]
            self.assertEqual(best[clock]["median"], min(row[clock]["median"] for row in leaders))
            self.assertIn(f"define.K = {best['params']['define.K']}", str(best["notes"]))


class UnchangedKernels(KernelCase):
    def check(self, backend, source, arguments):
        self.save("x.npy", X)
        self.save("y.npy", [2.5 * value + 3 for value in X])
        text = (
            f"[kernel scale]\nsource.{backend} = {source}\nentry = scale\nexpect.y = y.npy\n"
            f"arg.a = f32 2.5\narg.x = in x.npy\n{arguments}\n"
        )
        rows = self.rows(text, [backend, "cpu"])
        self.assert_row(rows["scale", backend], "ok", "file")
        self.assert_row(rows["scale", "cpu"], "skipped", "source.cpu")

    def test_opencl_c(self):
        arguments = "arg.staged = local f32[group]\narg.y = out f32[size]\narg.n = u32 size"
        self.check("opencl", NATIVE / "scale.cl", arguments + "\ndefine.SHIFT = 3")

    def test_cuda_c(self):
        arguments = "arg.y = out f32[size]\narg.n = u32 size\nshared = 4 * group"
        self.check("cuda", NATIVE / "scale.cu", arguments + "\ndefine.SHIFT = 3")

    def test_ptx(self):
        self.check("cuda", NATIVE / "scale.ptx", "arg.y = out f32[size]\narg.n = u32 size")

    def test_glsl(self):
        self.check("vulkan", NATIVE / "scale.comp", "arg.y = out f32[size]\ndefine.SHIFT = 3")

    def test_spirv(self):
        if not shutil.which("glslangValidator"):
            self.skipTest("no glslangValidator")
        command = ["glslangValidator", "-V", NATIVE / "scale.comp", "-o", self.folder / "s.spv"]
        subprocess.run(command, check=True, capture_output=True)
        self.check("vulkan", "s.spv", "arg.y = out f32[size]\ndefine.SHIFT = 3")


class Examples(KernelCase):
    """Held to answers worked out here, at sizes that fill no whole group."""

    def check(self, name, settings, expected):
        self.save("expected.npy", expected, "d")
        shutil.copytree(harness.SOURCE / "configs/kernels", self.folder / "kernels")
        text = (harness.SOURCE / f"configs/{name}.ini").read_text()
        options = [f"--set=kernel.{setting}" for setting in settings]
        backends = sorted({"vulkan"} | harness.available_backends() & {"opencl", "cuda"})
        for row in self.rows(text, backends, *options).values():
            self.assert_row(row, "ok", "file")

    def test_saxpy(self):
        self.save("x.npy", X)
        settings = ["size=1000", "group=64", "arg.x=in x.npy", "arg.y=inout f32[size] index"]
        expected = [2 * value + i for i, value in enumerate(X)]
        self.check("saxpy", [*settings, "expect.y=expected.npy"], expected)

    def test_reduction(self):
        self.save("x.npy", X)
        settings = ["size=1000", "group=64", "define.ITEMS=4", "arg.x=in x.npy"]
        expected = [sum(X[first : first + 256]) for first in range(0, COUNT, 256)]
        self.check("reduction", [*settings, "expect.sums=expected.npy"], expected)

    def test_stencil(self):
        side = 31
        self.save("x.npy", X[: side * side])

        def cell(row, column):
            return X[min(max(row, 0), side - 1) * side + min(max(column, 0), side - 1)]

        expected = [
            cell(r, c) / 2 + (cell(r - 1, c) + cell(r + 1, c) + cell(r, c - 1) + cell(r, c + 1)) / 8
            for r in range(side)
            for c in range(side)
        ]
        settings = [f"size={side}", "group=8x4", "define.ROWS=4", "arg.before=in x.npy"]
        self.check("stencil", [*settings, "expect.after=expected.npy"], expected)


class BeforeAnyDriver(KernelCase):
    def test_errors_name_their_line(self):
        self.save("short.npy", [1, 2])
        cases = {
            "source.cuda = missing.cu": "missing.cu",
            "source.vulkan = short.npy.spv": "not a SPIR-V module",
            "expect.y = short.npy": "has 2 elements, and the buffer has 1000",
            "expect.x = short.npy": "no out or inout argument",
            "arg.z = in k.npy": "k.npy",
            "arg.z = in f64[2] short.npy": "holds f32",
            "arg.z = u8 size": "does not fit u8",
            "threads = (size, sise)": "did you mean 'size'",
            "threads = groups": "'groups' has no value",
            "bytes = size / 0": "divides by zero",
            "flops = size +": "should be",
        }
        shutil.copy(self.folder / "short.npy", self.folder / "short.npy.spv")
        text = "".join(self.section(f"s{i}", "", more=line) for i, line in enumerate(cases))
        done = self.launch(text, "--dry-run")
        self.assertEqual(done.returncode, 2)
        self.assertEqual(len(done.stderr.splitlines()), len(cases), done.stderr)
        for i, (message, cause) in enumerate(zip(done.stderr.splitlines(), cases.values())):
            self.assertIn(f"k.ini:{7 * (i + 1)}: ", message)
            self.assertIn(cause, message)

    def listed(self, text):
        done = self.launch(text, "--dry-run")
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_a_case_changes_with_its_source_and_the_order_of_its_arguments(self):
        self.assertEqual(self.listed(self.section("k", ";")), self.listed(self.section("k", ";")))
        first = self.listed(self.section("k", ";", y="in f32[size]"))
        self.assertNotEqual(first, self.listed(self.section("k", ";;", y="in f32[size]")))
        text = self.section("k", ";", y="in f32[size]")
        swapped = text.replace("arg.x", "arg.t").replace("arg.y", "arg.x").replace("arg.t", "arg.y")
        self.assertNotEqual(first, self.listed(swapped))

    def test_a_case_is_the_same_wherever_its_source_lies(self):
        text = self.section("k", ";")
        for path in ("./k.kernel", str(self.folder / "k.kernel")):
            self.assertEqual(self.listed(text.replace("k.kernel", path)), self.listed(text))

    def test_a_case_is_what_its_expressions_come_to(self):
        plain = self.section("k", ";", more="bytes = 8 * size")
        listing = self.listed(plain)
        self.assertIn('arg.n="u32 1000" arg.x="in f32[1000] random(1)"', listing)
        for old, new in {
            "8 * size": "SIZE*8.0",
            "in f32[size]": "IN F32[ 1k ] random",
            "u32 size": "uint 10 * 100",
            "bytes": "group = 64x1\nthreads = (size, 1)\nbytes",
        }.items():
            self.assertEqual(self.listed(plain.replace(old, new)), listing, new)
        for old, new in {
            "8 *": "4 *",
            "in f32[size]": "in f32[size] zeros",
            "u32 size": "u32 9",
        }.items():
            self.assertNotEqual(self.listed(plain.replace(old, new)), listing, new)

    def test_an_input_file_is_known_by_its_contents_and_not_its_folder(self):
        listings = []
        for folder, values in (("a", X), ("b", X), ("c", [*X[:-1], 7])):
            (self.folder / folder).mkdir()
            self.save(f"{folder}/x.npy", values)
            text = self.section("k", ";").replace("in f32[size]", f"in {folder}/x.npy")
            listings.append(self.listed(text))
        self.assertEqual(listings[0], listings[1])
        self.assertNotEqual(listings[0], listings[2])

    def test_values_that_come_to_the_same_are_one_case(self):
        listing = self.listed(self.section("k", ";", more="threads = size, 1000, 2000"))
        self.assertIn("\n2 cases", listing)

    def test_arguments_are_held_to_a_portable_kernels_declarations(self):
        self.save("doubles.npy", X, "d")
        text = self.section("k", ";")
        for old, new, cause in [
            ("arg.n = u32 size", "", "k.ini:2: source: the kernel takes 3 arguments, and the"),
            ("u32 size", "f32 size", "k.ini:6: arg.n: the kernel declares uint here, which is u32"),
            ("u32 size", "in u32[1]", "k.ini:6: arg.n: the kernel takes a value"),
            ("in f32[size]", "in doubles.npy", "k.ini:4: arg.x: the kernel declares float"),
            ("size =", "source.vulcan = k.kernel\nsize =", "did you mean 'vulkan'"),
        ]:
            done = self.launch(text.replace(old, new), "--dry-run")
            self.assertEqual(done.returncode, 2, new)
            self.assertIn(cause, done.stderr)

    def test_comments_are_no_declarations_and_macros_leave_them_to_the_compiler(self):
        text = self.section("k", ";")
        path = self.folder / "k.kernel"
        code = path.read_text()
        for more in (
            "/* VALUE(int, a) */",
            "// BUFFER2(IN, int, a)",
            "#if 0\nVALUE(int, a)\n#endif",
        ):
            path.write_text(code.replace("BODY", f"{more}\nBODY"))
            self.assertIn("kernel", self.listed(text))


class Headers(KernelCase):
    SOURCES = (
        ("opencl", "k.cl", "", "kernel void k(global float *y) { y[0] = ANSWER; }"),
        ("cpu", "k.c", "", "void k(const gpurun_native_range *r) { *(float *)*r->args = ANSWER; }"),
        (
            "vulkan",
            "k.comp",
            "#version 450\n#extension GL_GOOGLE_include_directive : require",
            "layout(binding = 0) buffer Y { float y[]; };\nvoid main() { y[0] = ANSWER; }",
        ),
    )

    def test_those_beside_the_source_are_found_and_an_edit_makes_another_case(self):
        inner = self.folder / "my kernels"
        (inner / "more").mkdir(parents=True)
        (inner / "more/outer.h").write_text('#include "answer.h"\n')
        text = "[kernel k]\nsize = 1\ngroup = 1\narg.y = out f32[1]\nexpect.y = y.npy\n"
        for backend, name, head, body in self.SOURCES:
            (inner / name).write_text(f'{head}\n#include "more/outer.h"\n{body}\n')
            entry = "main" if backend == "vulkan" else "k"
            cases = set()
            for answer in (1.5, 2.5):
                (inner / "answer.h").write_text(f"#define ANSWER {answer}f\n")
                self.save("y.npy", [answer])
                own = f"entry = {entry}\nsource.{backend} = my kernels/{name}\n"
                row = self.rows(text + own, [backend])["k", backend]
                self.assert_row(row, "ok", "file")
                cases.add(row["case"])
            self.assertEqual(len(cases), 2)


if __name__ == "__main__":
    harness.main()
