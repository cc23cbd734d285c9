"""Kernels as people write them: structs, vectors, uniform blocks, constants, headers, records."""

import json

import harness
from configs import ConfigCase

# The vector of three lies differently in each language.
STRUCT = "struct(f32 1, f32x3(2, 3, 4), i32 5, struct(u32 6, f32x2(7, 8)))"
MEMBERS = "s.a, s.v.x, s.v.y, s.v.z, s.n, s.inner.k, s.inner.p.x, s.inner.p.y"
ONE_THREAD = "threads = 1\ngroup = 1\n"
EIGHT = f"{ONE_THREAD}arg.y = out f32[8]\nexpect.y = eight.npy\n"

C_STRUCT = f"""
typedef struct {{ unsigned k; float2 p; }} part;
typedef struct {{ float a; float3 v; int n; part inner; }} settings;
KERNEL void by_value(GLOBAL float *y, settings s) {{
    float all[] = {{{", ".join(f"(float){member}" for member in MEMBERS.split(", "))}}};
    for (int i = 0; i < 8; i++) y[i] = all[i];
}}
"""
OPENCL = f"""#define KERNEL kernel
#define GLOBAL global
{C_STRUCT}
kernel void vectors(global float *y, float4 low, int4 high)
{{ vstore8((float8)(low, convert_float4(high)), 0, y); }}
kernel void backwards(global float *y, float4 low, int4 high)
{{ vstore8((float8)(convert_float4(high), low), 0, y); }}
"""
GLSL = f"""#version 450
struct Part {{ uint k; vec2 p; }};
layout(set = 0, binding = 3) buffer Y {{ float y[]; }};
layout(%s) uniform S {{ float a; vec3 v; int n; Part inner; }} s;
void main() {{
    float all[] = {{{MEMBERS}}};
    for (int i = 0; i < 8; i++) y[i] = all[i];
}}
"""
C_KERNEL = """#include <stdio.h>
#include <unistd.h>
typedef struct {{ char tag; double mass; float speed; }} body;
void work(const gpurun_native_range *range) {{ {} }}
"""


class Case(ConfigCase):
    def setUp(self):
        super().setUp()
        self.save("eight.npy", range(1, 9))


class OpenCl(Case):
    def test_structs_vectors_and_a_list_of_entry_points(self):
        self.write("k.cl", OPENCL)
        head = f"source.opencl = k.cl\n{EIGHT}"
        vectors = "arg.low = float4(1, 2, 3, 4)\narg.high = "
        rows = self.rows(
            f"[kernel whole]\n{head}entry = by_value\narg.s = {STRUCT}\n"
            f"[kernel short]\n{head}entry = by_value\narg.s = struct(f32 1, i32 5)\n"
            f"[kernel both]\n{head}entry = vectors, backwards\n{vectors}i32x4(5, 6, 7, 8)\n"
            f"[kernel lanes]\n{head}entry = vectors\n{vectors}f32x4(5)\n",
            "opencl",
            status=1,
        )
        self.assert_right(rows["whole"])
        self.assert_fault(rows["short"], "failed", "takes 64 bytes here (settings), and this has 8")
        found = [(row["params"]["entry"], row["status"]) for row in rows["both"]]
        self.assertEqual(found, [("vectors", "ok"), ("backwards", "wrong")])
        self.assert_fault(rows["lanes"], "failed", "arg.high: the kernel declares int4")


class Vulkan(Case):
    def test_a_struct_as_push_constants_and_as_a_uniform_block_of_another_set(self):
        self.write("push.comp", GLSL % "push_constant")
        self.write("uniform.comp", GLSL % "set = 1, binding = 0")
        rows = self.rows(
            f"[kernel push]\nsource.vulkan = push.comp\n{EIGHT}arg.s = {STRUCT}\n"
            f"[kernel uniform]\nsource.vulkan = uniform.comp\n{EIGHT}arg.s = constant {STRUCT}\n"
            f"[kernel short]\nsource.vulkan = uniform.comp\n{ONE_THREAD}"
            "arg.y = out f32[8]\narg.s = in struct(f32 1)\n",
            "vulkan",
            status=1,
        )
        self.assert_right(rows["push"])
        self.assert_right(rows["uniform"])
        self.assert_fault(rows["short"], "failed", "block holds 8 numbers, and this has 1")

    def test_a_struct_lies_where_the_block_has_its_members(self):
        """std140 pads arrays, columns and inner structs, and the rest has offsets of its own."""
        self.write(
            "k.comp",
            "#version 450\nstruct One { float f; };\nlayout(binding = 0) buffer Y { float y[]; };\n"
            "layout(constant_id = 0) const int N = 2;\n"
            "layout(binding = 1) uniform S {\n"
            "    One one; float a[N]; layout(row_major) mat2 m; layout(offset = 256) int n; };\n"
            "void main() {\n"
            "    float all[] = {one.f, a[0], a[1], m[0].x, m[0].y, m[1].x, m[1].y, n};\n"
            "    for (int i = 0; i < 8; i++) y[i] = all[i];\n}\n",
        )
        text = "".join(
            f"[kernel {last}]\nsource.vulkan = k.comp\n{EIGHT}"
            f"arg.s = in struct(struct(f32 1), f32[N]{array}, vec2[2]((4, 5), (6, 7)), {last} 8)\n"
            f"define.N = {len(array)}\n"
            for last, array in (("i32", (2, 3)), ("f32", (2, 3)), ("u32", (2, 3, 9)))
        )
        rows = self.rows(text, "vulkan", status=1)
        self.assert_right(rows["i32"])
        self.assert_fault(rows["f32"], "failed", "number 8, the kernel declares i32 here, not f32")
        self.assert_fault(rows["u32"], "failed", "members of the kernel's block overlap")

    def test_constants_by_any_name_or_number_and_headers(self):
        self.write("own.h", "layout(constant_id = 4) const int A = 0;\nconst int alias = A;\n")
        self.write("my lib/far.h", "layout(constant_id = 7) const float B = 0;\n")
        self.write(
            "k.comp",
            '#version 450\n#include "own.h"\n#include <far.h>\n'
            "layout(binding = 0) buffer Y { float y[]; };\n"
            "void main() { for (int i = 0; i < 8; i++) y[i] = i * (A - MACRO) + 2 * B; }\n",
        )
        text = '[backend vulkan]\nbuild_options = -I "my lib"\n'
        for name in ("A", "alias", "4", "9"):
            text += f"[kernel {name}]\nsource.vulkan = k.comp\n{EIGHT}"
            text += f"define.{name} = 3\ndefine.MACRO = 2\ndefine.B = 0.5\n"
        rows = self.rows(text, "vulkan", status=1)
        self.assert_right(rows["A"] + rows["alias"] + rows["4"], 3)
        self.assert_fault(rows["9"], "failed", "no specialization constant '9'")


class Cuda(Case):
    """With no GPU, the stand-in driver takes a right launch, and leaves the output unwritten."""

    def check(self, text, parameter_bytes, *refusals):
        """The first section is right, and the others get those refusals."""
        real = "cuda" in harness.available_backends()
        standin = {
            "LD_LIBRARY_PATH": str(harness.BUILD / "tests/cuda/standin"),
            "STANDIN_PARAMS": "".join(chr(ord("0") + count) for count in parameter_bytes),
        }
        options = ("--backend=cuda", "--format=json", *harness.BRIEF)
        done = self.launch(text, *options, env=None if real else standin)
        right, *others = json.loads(done.stdout)["results"]
        if right["status"] == "skipped":
            self.skipTest(right["reason"])
        if real:
            self.assert_right([right])
        else:
            self.assert_fault([right], "wrong", "was never written")
        for row, refusal in zip(others, refusals, strict=True):
            self.assert_fault([row], "failed", refusal)

    def test_a_struct_has_the_compilers_size_and_options_reach_the_compiler(self):
        self.write("lib/words.h", '#define KERNEL extern "C" __global__\n')
        self.write("k.cu", f"#include <words.h>\n{C_STRUCT.replace('unsigned', 'uint')}")
        head = f"source.cuda = k.cu\nentry = by_value\n{EIGHT}"
        text = "[backend cuda]\nbuild_options = -I lib -DGLOBAL=\n"
        text += f"[kernel whole]\n{head}arg.s = {STRUCT}\n[kernel short]\n{head}arg.s = f32x2(1)\n"
        self.check(text, (8, 40), "takes 40 bytes here, and this has 8")

    def test_a_constant_sets_the_variable_of_its_name(self):
        self.write(
            "k.cu",
            "__constant__ float table[8];\n"
            "__global__ void k(float *y) { for (int i = 0; i < 8; i++) y[i] = table[i] + 1; }",
        )
        text = "".join(
            f"[kernel {name}{count}]\nsource.cuda = k.cu\nentry = k\n"
            f"arg.{name} = constant f32[{count}] index\n{EIGHT}"
            for name, count in (("table", 8), ("table", 9), ("tabel", 8))
        )
        self.check(text, (8,), "table has 32 bytes, but is given 36", "no variable named 'tabel'")

    def test_a_texture_object_is_named_as_the_cause(self):
        self.write(
            "k.cu",
            "__global__ void k(float *y) { for (int i = 0; i < 8; i++) y[i] = i + 1; }\n"
            "__global__ void fetch(float *y, unsigned long long t) {\n"
            '    asm("tex.1d.v4.f32.s32 {%0, %1, %2, %3}, [%4, {%5}];"\n'
            '        : "=f"(y[0]), "=f"(y[1]), "=f"(y[2]), "=f"(y[3]) : "l"(t), "r"(0));\n}\n',
        )
        text = f"[kernel k]\nsource.cuda = k.cu\nentry = k\n{EIGHT}"
        for name, given in (("buffer", "in f32[8]"), ("null", "u64 0")):
            text += f"[kernel {name}]\nsource.cuda = k.cu\nentry = fetch\n{EIGHT}arg.t = {given}\n"
        self.check(text, (8,), *["arg.t: the kernel takes an image, a texture"] * 2)


class Cpu(Case):
    def section(self, name, body, more):
        self.write(f"{name}.c", C_KERNEL.format(body))
        return f"[kernel {name}]\nsource.cpu = {name}.c\nentry = work\n{ONE_THREAD}{more}\n"

    def test_a_type_follows_a_define(self):
        body = "for (int i = 0; i < 8; i++) ((T *)range->args[0])[i] = i + *(T *)range->args[1];"
        more = "define.T = double, int16_t\narg.y = out T[8]\narg.a = T 1\nexpect.y = eight.npy"
        self.assert_right(self.rows(self.section("k", body, more), "cpu")["k"], 2)

    def test_complex_numbers_are_pairs_and_count_once_in_size(self):
        self.save("z.npy", [(-1, 2), (-3, 4), (-5, 6), (-7, 8)], "<c8", "2f")
        body = "float *z = range->args[0]; for (int i = 0; i < 2 * N; i += 2) z[i] *= -1;"
        more = "define.N = size\narg.z = inout z.npy\nexpect.z = eight.npy"
        rows = self.rows(self.section("k", body, more), "cpu")["k"]
        self.assert_right(rows)
        self.assertEqual(rows[0]["params"]["size"], 4)

    def test_records_are_compared_field_by_field(self):
        dtype = [("tag", "|i1"), ("", "|V7"), ("mass", "<f8"), ("speed", "<f4"), ("", "|V4")]
        self.save("in.npy", [(1, 2, 3), (4, 5, 6)], dtype, "bdf4x")
        self.save("out.npy", [(1, 2, 3), (4, 5, 6.0001)], dtype, "bdf4x")
        more = "arg.b = inout in.npy\nexpect.b = out.npy"
        text = self.section("padding", "((char *)range->args[0])[3] = 9;", more)
        text += self.section("mass", "((body *)range->args[0])[1].mass = 5.0001;", more)
        rows = self.rows(text, "cpu", status=1)
        self.assert_right(rows["padding"])
        self.assert_fault(rows["mass"], "wrong", "byte 8 of b[1] is 5.000")

    def test_a_time_that_soars_from_launch_to_launch_is_caught_before_it_hangs(self):
        body = "int *n = range->args[0]; usleep(*n); *n = *n ? 20000000 : 45000;"
        text = self.section("k", body, "arg.n = inout i32[1] zeros\ntimeout = 5s")
        (row,) = self.rows(text, "cpu")["k"]
        self.assertEqual((row["status"], row["chosen"]["inputs"]), ("ok", "restored"))

    def test_cold_launches_each_get_another_copy(self):
        body = (
            "static float *first; static int moved, launches; float *y = range->args[0];"
            "first = first ? first : y; moved |= y != first;"
            "for (int i = 0; i < 8; i++) y[i] = ((float *)range->args[1])[i] + 1;"
            'if (moved && !launches++) fclose(fopen(MARK, "w"));'
        )
        self.save("y.npy", list(range(1, 9)) + [0] * 4088)
        more = "arg.y = inout f32[4Ki] zeros\narg.x = in f32[4Ki] index\nexpect.y = y.npy\n"
        text = ""
        for cache in ("warm", "cold"):
            mark = f"define.MARK = '\"{self.folder}/{cache}.moved\"'"
            text += self.section(cache, body, f"{more}cache = {cache}\n{mark}")
        rows = self.rows(text, "cpu")
        self.assert_right(rows["warm"] + rows["cold"], 2)
        self.assertEqual([path.name for path in self.folder.glob("*.moved")], ["cold.moved"])
        self.assertNotIn("cache", rows["warm"][0]["case"])


class Errors(Case):
    def test_a_bad_argument_names_its_line_and_cause(self):
        self.write("k.cl", OPENCL)
        for value, message in (
            ("out REAL[4]", "'REAL' is no type"),
            ("out ODD[4]", "'ODD' is no type"),
            ("out float3[4]", "vector of three"),
            ("f32x4(1, 2)", "has 2 values: give 4"),
            ("struct(f32 1, u8 256)", "does not fit u8"),
            ("struct(f32)", "not a type and a value"),
            ("struct(f32[5000] 0)", "may hold 4096 numbers"),
            ("out struct(f32 1)", "only an in buffer"),
        ):
            with self.subTest(value):
                text = "[kernel k]\nsource.opencl = k.cl\nentry = k\nsize = 4\ndefine.ODD = thing\n"
                self.assert_error(f"{text}arg.a = {value}\n", "arg.a", message)

    def test_a_shader_has_one_entry_point(self):
        self.write("k.comp", GLSL % "push_constant")
        text = "[kernel k]\nsource.vulkan = k.comp\nsize = 4\nentry = a, b\n"
        self.assert_error(text, "entry", "has one entry point")


if __name__ == "__main__":
    harness.main()
