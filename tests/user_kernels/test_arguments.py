"""Arguments are held to what the compiled kernel declares, and what is right is never refused."""

import json
import shutil
import subprocess

import harness

STANDIN = {"LD_LIBRARY_PATH": str(harness.BUILD / "tests/cuda/standin")}

OPENCL = """
typedef float real;
typedef struct { float mass; int id; } body;
typedef struct { short low, high; } range;
typedef struct { long count; float gain[10]; } settings;
kernel void k(global real *y, global const float4 *v, global const body *bodies,
              global const half *h, global const uint *words, global const int *index,
              global const char *raw, local double *room, int n, real gain, range r)
{ y[0] = v[0].x + bodies[0].mass + vload_half(0, h) + words[0] + index[0] + raw[0] + n * gain; }
kernel void by_value(settings s) {}
kernel void picture(read_only image2d_t p) {}
kernel void sampled(sampler_t p) {}
"""

GLSL = """#version 450
struct Body { float mass; int id; };
layout(local_size_x = 1) in;
layout(binding = 0) buffer Y { float y[]; };
layout(binding = 1) buffer V { vec4 v[]; };
layout(binding = 2) buffer B { Body bodies[]; };
layout(binding = 3) buffer W { uint words[]; };
layout(binding = 4) buffer I { int index[]; };
layout(binding = 5) buffer F { float as_floats[]; };
layout(binding = 5) buffer U { uint as_words[]; };
layout(push_constant) uniform P { int n; vec2 line; float gains[2]; };
void main() {
    y[0] = v[0].x + bodies[0].mass + words[0] + index[0] + as_floats[0] + as_words[1] + n * line.y;
}
"""

CUDA = """
typedef float real;
struct body { float mass; int id; };
struct range { short low, high; };
struct view { const float *data; };
extern "C" __global__ void k(real *__restrict__ y, const float4 *v, const body *bodies,
                             const int *index, const float *bias, view w, int n, real gain,
                             range r, long far)
{
    y[0] = v[n].x * gain + bodies[0].mass + index[0] + w.data[0] + r.low + far;
    if (bias)
        y[0] += bias[0];
}
"""

PORTABLE = """KERNEL(k)
BUFFER0(OUT, REAL, y)
#if 1
VALUES(VALUE(COUNT, n))
#endif
BODY
    y[0] = TO_FLOAT(n);
END
"""

SHARED = {"y": "out f32[1]", "v": "in f32[8]", "bodies": "in u8[8] zeros"}


class Arguments(harness.TestCase):
    env = None

    def check(self, backend, head, right, changes, *options):
        """`changes` maps "NAME = VALUE" to a part of the refusal, or to None if it is right too."""
        text = ""
        for number, change in enumerate(changes):
            name, value = change.split(" = ")
            args = "".join(f"arg.{k} = {v}\n" for k, v in {**right, name: value}.items())
            text += f"[kernel s{number}]\n{head}\nsize = 1\ngroup = 1\n{args}"
        (self.folder / "k.ini").write_text(text)
        command = ("--format=json", f"--backend={backend}", *harness.BRIEF, *options, "k.ini")
        sizes = (int(v[1:3]) // 8 if "[" not in v else 8 for v in right.values())
        env = self.env and {**self.env, "STANDIN_PARAMS": "".join(map(str, sizes))}
        done = harness.gpurun(*command, env=env, cwd=self.folder)
        self.assertEqual(done.returncode, 1, done.stderr)
        rows = {row["section"]: row for row in json.loads(done.stdout)["results"]}
        for number, (change, refusal) in enumerate(changes.items()):
            row, name = rows[f"kernel s{number}"], change.split()[0]
            with self.subTest(change):
                if refusal:
                    place = list({**right, name: ""}).index(name) + 1
                    self.assertEqual((row["status"], row["reason_code"]), ("failed", "invalid"))
                    self.assertIn(f"argument {place}, arg.{name}: ", row["reason"])
                    self.assertIn(refusal, row["reason"])
                elif self.env:
                    self.assertIn("was never written", row["reason"])
                else:
                    self.assertEqual(row["status"], "ok", row["reason"])

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def check_portable(self, backend, *options):
        self.write("k.kernel", PORTABLE)
        head = "source = k.kernel\ndefine.REAL = float\ndefine.COUNT = uint"
        changes = {
            "n = i32 3": None,
            "n = f32 3": "u32",
            "n = u64 3": "u64",
            "y = out i32[1]": "f32",
        }
        self.check(backend, head, {"y": "out f32[1]", "n": "u32 3"}, changes, *options)


class OpenCl(Arguments):
    def setUp(self):
        super().setUp()
        self.need("opencl")
        self.write("k.cl", OPENCL)

    def test_types_and_sizes(self):
        right = {
            **SHARED,
            "h": "in f16[1]",
            "words": "in u8[4]",
            "index": "in u32[1]",
            "raw": "in f32[1]",
            "room": "local u8[8]",
            "n": "u32 1",
            "gain": "f32 2",
            "r": "u32 0",
        }
        changes = {
            "bodies = in f32[2]": None,
            "y = out f64[1]": "declares real here, which is f32, not f64",
            "v = in i32[8]": "declares float4 here, which is f32, not i32",
            "h = in f32[1]": "which is f16, not f32",
            "words = in f32[1]": "which is u32, not f32",
            "index = in i64[1]": "which is i32, not i64",
            "index = in i16[2]": "which is i32, not i16",
            "index = u64 0": "takes a buffer in this place, not a value",
            "room = local f32[1]": "which is f64, not f32",
            "n = f32 1": "declares int here, which is i32, not f32",
            "n = i64 1": "which is i32, not i64",
            "n = u32 0xffffffff": "which is i32, not u32",
            "n = in i32[1]": "takes a value in this place, not a buffer",
            "gain = i32 2": "which is f32, not i32",
            "r = u16 0": "takes 4 bytes here (range), and u16 has 2",
        }
        self.check("opencl", "source.opencl = k.cl\nentry = k", right, changes)

    def test_what_no_argument_can_be(self):
        for entry, change, refusal in (
            ("by_value", "s = i64 1", "takes 48 bytes here (settings), and i64 has 8"),
            ("picture", "p = in f32[4]", "a texture or a sampler in this place (image2d_t)"),
            ("sampled", "p = u64 0", "(sampler_t)"),
        ):
            self.check("opencl", f"source.opencl = k.cl\nentry = {entry}", {}, {change: refusal})

    def test_portable_macros(self):
        self.check_portable("opencl")


class Vulkan(Arguments):
    def setUp(self):
        super().setUp()
        self.need("vulkan")

    def check_shader(self, name):
        right = {**SHARED, "words": "in f16[2]", "index": "in i32[1]", "both": "in u32[2]"}
        right |= {"n": "i32 1", "padding": "u32 0", "a": "f32 1", "b": "f32 1"}
        right |= {"first": "f32 1", "second": "f32 1"}
        changes = {
            "both = in f32[2]": None,
            "y = out f64[1]": "declares f32 here, not f64",
            "v = in i32[8]": "declares f32 here, not i32",
            "index = in f32[1]": "declares i32 here, not f32",
            "n = f32 1": "declares i32 here, not f32",
            "b = u32 1": "declares f32 here, not u32",
            "a = f64 1": "f32 here, not f64",
            "second = i32 1": "declares f32 here, not i32",
        }
        self.check("vulkan", f"source.vulkan = {name}", right, changes)

    def test_glsl(self):
        self.write("k.comp", GLSL)
        self.check_shader("k.comp")

    def test_spirv_without_names(self):
        self.write("k.comp", GLSL)
        command = ["glslangValidator", "-V", "-g0", "k.comp", "-o", "k.spv"]
        subprocess.run(command, check=True, capture_output=True, cwd=self.folder)
        self.check_shader("k.spv")

    def test_a_member_that_alignment_would_pass_over(self):
        block = "layout(push_constant) uniform P { uint a, b; uvec2 c; };"
        self.write("k.comp", f"#version 450\n{block}\nvoid main() {{ uint x = b; }}")
        self.check("vulkan", "source.vulkan = k.comp", {"a": "u32 1"}, {"c = u64 1": "u32 here"})

    def test_an_image(self):
        image = "layout(binding = 0, r32f) uniform image2D p;"
        self.write("k.comp", f"#version 450\n{image}\nvoid main() {{ imageSize(p); }}")
        self.check("vulkan", "source.vulkan = k.comp", {}, {"p = in f32[4]": "an image"})

    def test_portable_macros(self):
        self.check_portable("vulkan")


class Cpu(Arguments):
    def test_portable_macros(self):
        self.check_portable("cpu")


class Cuda(Arguments):
    """With no GPU, the stand-in driver takes the launch, and so leaves the output unwritten."""

    RIGHT = (
        *SHARED.items(),
        ("index", "in i32[1]"),
        ("bias", "in f32[1]"),
        ("w", "in f32[1]"),
        ("n", "u32 1"),
        ("gain", "f32 2"),
        ("r", "u32 0"),
        ("far", "i64 1"),
    )
    TOLD_BY_PTX = (
        ("bias = u64 0", None),
        ("y = out f64[1]", "f32 here, not f64"),
        ("v = in i32[8]", "f32 here, not i32"),
        ("index = i64 1", "takes a buffer in this place, not a value"),
        ("n = f32 1", "declares i32 here, not f32"),
        ("n = in i32[1]", "takes a value in this place, not a buffer"),
        ("gain = f64 2", "declares f32 here, not f64"),
        ("r = u16 0", "takes 4 bytes here, and u16 has 2"),
        ("far = f64 1", "declares i64 here, not f64"),
    )

    def setUp(self):
        super().setUp()
        if "cuda" not in harness.available_backends():
            self.env = STANDIN
        self.write("k.cu", CUDA)

    def check_source(self, compiler):
        option = f"--set=backend cuda.compiler={compiler}"
        trial = "[kernel k]\nsource.cuda = k.cu\nentry = none\nsize = 1\n"
        done = harness.gpurun("--backend=cuda", option, config=trial, env=self.env, cwd=self.folder)
        if "no kernel named" not in done.stdout:
            self.skipTest(f"no {compiler}")
        changes = dict(self.TOLD_BY_PTX) | {
            "bodies = in i32[2]": None,
            "index = in f32[1]": "declares i32 here, not f32",
            "index = in i64[1]": "declares i32 here, not i64",
            "n = u32 0xffffffff": "declares i32 here, not u32",
            "far = in i64[1]": "takes a value in this place, not a buffer",
        }
        self.check("cuda", "source.cuda = k.cu\nentry = k", dict(self.RIGHT), changes, option)
        self.write(
            "k.cu", "namespace mine { __global__ void k(float *y, unsigned *x) { *y = *x; } }"
        )
        changes = {"x = in u32[1]": None, "x = in f32[1]": "declares u32 here, not f32"}
        self.check(
            "cuda",
            "source.cuda = k.cu\nentry = k",
            {"y": "out f32[1]", "x": "in u32[1]"},
            changes,
            option,
        )
        self.check_portable("cuda", option)

    def test_cuda_c_by_clang(self):
        self.check_source("clang")

    def test_cuda_c_by_nvrtc(self):
        self.check_source("nvrtc")

    def check_ptx(self, compiler, *options):
        if not shutil.which(compiler):
            self.skipTest(f"no {compiler}")
        command = [compiler, *options, "k.cu", "-o", "k.ptx"]
        subprocess.run(command, check=True, capture_output=True, cwd=self.folder)
        self.check(
            "cuda", "source.cuda = k.ptx\nentry = k", dict(self.RIGHT), dict(self.TOLD_BY_PTX)
        )

    def test_ptx_from_clang(self):
        builtins = harness.SOURCE / "backends/cuda/clang_builtins.cuh"
        options = "-x cuda -O3 -S --cuda-device-only --cuda-gpu-arch=sm_75 -nocudainc -nocudalib"
        self.check_ptx("clang", *options.split(), "--cuda-path=/nonexistent", "-include", builtins)

    def test_ptx_from_nvcc(self):
        self.check_ptx("nvcc", "-ptx", "-lineinfo")


if __name__ == "__main__":
    harness.main()
