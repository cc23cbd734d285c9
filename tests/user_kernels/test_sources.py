"""What a kernel is compiled from: the values of its defines, and its headers."""

import json
import re
import struct

import harness

KERNEL = "kernel void k(global int *y) { y[get_global_id(0)] = 96 / WIDE; }\n"
SECTION = (
    "[kernel k]\nsource.opencl = src/k.cl\nentry = k\nsize = 6\ngroup = 2x1\narg.y = out i32[6]\n"
)


class Sources(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.write("src/k.cl", KERNEL)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(text.encode())

    def launch(self, more, *args):
        self.write("k.ini", SECTION + more)
        return harness.gpurun(*args, "k.ini", cwd=self.folder)

    def listed(self, more):
        done = self.launch(more, "--dry-run")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def refusal(self, more):
        done = self.launch(more, "--dry-run")
        self.assertEqual(done.returncode, 2, done.stdout)
        return done.stderr

    def rows_that_give(self, answer, more):
        self.need("opencl")
        header = "{'descr': '<i4', 'fortran_order': False, 'shape': (6,), }".ljust(117) + "\n"
        data = b"\x93NUMPY\x01\x00\x76\x00" + header.encode() + struct.pack("<i", answer) * 6
        (self.folder / "y.npy").write_bytes(data)
        options = ("--backend=opencl", "--format=json", *harness.BRIEF)
        done = self.launch("expect.y = y.npy\n" + more, *options)
        self.assertEqual(done.returncode, 0, done.stderr + done.stdout)
        rows = json.loads(done.stdout)["results"]
        self.assertEqual({(row["status"], row["check"]) for row in rows}, {("ok", "file")})
        return rows


class Defines(Sources):
    def test_a_define_may_have_a_plain_name(self):
        names = "a b sum word index bits low high packing apart other exponent power rest fraction"
        defines = "".join(f"define.{name} = 1\n" for name in names.split())
        self.write(
            "k.kernel",
            "KERNEL(k)\nBUFFER0(OUT, float, y)\nNO_VALUES\nBODY\ny[GLOBAL_X] = sum;\nEND\n",
        )
        self.write(
            "k.ini", f"[kernel]\nsource = k.kernel\nsize = 64\narg.y = out f32[64]\n{defines}"
        )
        done = harness.gpurun("--format=json", *harness.BRIEF, "k.ini", cwd=self.folder)
        rows = json.loads(done.stdout)["results"]
        self.assertEqual({(row["status"], row["reason"]) for row in rows}, {("ok", None)})

    def test_the_kernel_gets_the_value_and_not_the_text(self):
        self.rows_that_give(12, "define.WIDE = TILE*2\ndefine.TILE = 4\n")

    def test_what_is_worked_out_and_what_stays_text(self):
        others = (
            "define.A = 4\ndefine.B = A + 1\ndefine.H = 0x10\ndefine.R = 2.0\ndefine.T = float\n"
        )
        for written, shown in {
            "B*2": "10",
            "A": "4",
            "size / 4": "1",
            "group * group_x": "4",
            "min(H, A) - 9": "-5",
            "'A*2'": "A*2",
            '"size"': "size",
            "2*4": "2*4",
            "A*R": "A*R",
            "A*1e3": "A*1e3",
            "A*0.5f": "A*0.5f",
            "A*i": "A*i",
            "A<<1": "A<<1",
            "T": "T",
            "SIZE": "SIZE",
            "GROUP_X": "GROUP_X",
            "groups": "groups",
        }.items():
            self.assertIn(f"define.X={shown} ", self.listed(f"define.X = {written}\n{others}"))

    def test_each_case_has_its_own_value_which_expressions_may_use(self):
        listing = self.listed(
            "define.A = 1, 3\ndefine.B = A*2, 'A'\ndefine.C = A + size\nshared = C\n"
        )
        found = re.findall(r"define.A=(\S+) define.B=(\S+) .* shared=(\d+)", listing)
        self.assertEqual(
            found, [("1", "2", "7"), ("1", "A", "7"), ("3", "6", "9"), ("3", "A", "9")]
        )

    def test_the_size_can_be_handed_over_under_its_own_name(self):
        self.assertIn("define.size=6 ", self.listed("define.size = size\n"))

    def test_errors_name_their_line(self):
        for more, message in {
            "define.A = A + 1": "k.ini:7: define.A: 'A + 1' is circular",
            "define.X = B\ndefine.B = C*2\ndefine.C = B": "k.ini:8: define.B: 'C*2' is circular",
            "define.A = 0\ndefine.B = size / A": "k.ini:8: define.B: 'size / A' divides by zero",
            "arg.a = f32 1e-60": "k.ini:7: arg.a: the value of '1e-60' does not fit f32",
        }.items():
            self.assertIn(message, self.refusal(more))

    def test_one_that_the_source_would_replace_is_refused(self):
        self.write("src/guarded.h", "#ifndef GUARD\n#define GUARD\n#define WIDE 16\n#endif\n")
        for head in ("#define WIDE 16 // tuned", '#include "guarded.h"'):
            self.write("src/k.cl", f"{head}\n{KERNEL}")
            self.assertRegex(self.refusal("define.WIDE = 16, 8"), "k.ini:7: .* WIDE as '16'")
        for head in (
            "#ifndef WIDE\n#define WIDE 16\n#endif",
            "/*\n#define WIDE 16\n*/",
            "#define WIDE (8u)",
            '#if 0\n#include "guarded.h"\n#endif',
        ):
            self.write("src/k.cl", f"{head}\n{KERNEL}")
            self.assertIn("define.WIDE=8", self.listed("define.WIDE = 8"))

    def test_a_portable_kernels_group_and_order_of_buffers_are_not_left_to_the_backend(self):
        text = "KERNEL(k) BUFFER{}(OUT, int, y) BUFFER{}(IN, int, x) NO_VALUES BODY END"
        more = "source.vulkan = p.kernel\narg.x = in i32[1]\n"
        self.write("p.kernel", text.format(0, 1))
        self.assertIn("k.ini:9: define.GROUP_X: ", self.refusal(more + "define.GROUP_X = 8"))
        self.write("p.kernel", text.format(1, 0))
        self.assertIn("k.ini:7: source.vulkan: BUFFER0 follows BUFFER1", self.refusal(more))


class Headers(Sources):
    def hashes(self, more):
        return re.findall(r"hash=(\w+)", self.listed(more))

    def test_an_edit_changes_the_hash_however_the_header_is_found(self):
        text = "#define TEXT(x) #x\n#define NAME(x) TEXT(x)\n#define JOIN(a, b) a ## b\n"
        options = "[backend opencl]\nbuild_options = -w "
        for head, more, header in (
            ("#include CHOICE", "define.CHOICE = '\"a.h\"'", "src/a.h"),
            ("#include CHOICE // why", "define.CHOICE = <b.h>", "src/b.h"),
            ('#if X\n#define F "no.h"\n#else\n#define F "c.h"\n#endif\n#include F', "", "src/c.h"),
            (text + "#include NAME(parts/KIND.h)", "define.KIND = d", "src/parts/d.h"),
            (text + "#include NAME(JOIN(e, 1).h)", "", "src/e1.h"),
            ('#define F F\n#define G(x) G(x x)\n#define G(x) "f.h"\n#include G(F)', "", "src/f.h"),
            ('/* first */ #include "g.h"', "", "src/g.h"),
            ('#include \\\r\n "h.h"', "", "src/h.h"),
            ("#include <i.h>", options + "-I lib", "lib/i.h"),
            ('#include "j.h"', options + f"-Inone -I{self.folder}/lib", "lib/j.h"),
            ("#include <k.h>", options + '-I "my lib"', "my lib/k.h"),
            ("#include F", options + "-D F=<l.h> -isystem lib", "lib/l.h"),
            ("", options + "-include lib/m.h", "lib/m.h"),
            ('#include "n.h"', "", "n.h"),
        ):
            self.write("src/k.cl", f"{head}\n{KERNEL}")
            found = set()
            for value in (1, 2):
                self.write(header, f"#define WIDE {value}\n")
                found.update(self.hashes(more))
            self.assertEqual(len(found), 2, head)

    def test_other_sources_keep_the_hash_of_release_1(self):
        self.write("src/k.cl", '#include <math.h>\n/*\n#include "old.h"\n*/\n#include "in/a.h"\n')
        self.write("src/old.h", "old\n")
        self.write("src/in/a.h", '#include "b.h"\n#include <c.h>\n#include "a.h"\n')
        self.write("src/b.h", "b\n")
        self.write("src/in/c.h", "c\n")
        self.write("lib/math.h", "for another backend\n")
        more = "define.WIDE = 4\n[backend other]\noptions = -I lib\n"
        self.assertEqual(self.hashes(more), ["5974194ff78e707b"])

    def test_a_case_follows_only_the_header_that_it_chooses(self):
        self.write("src/k.cl", f"#include CHOICE\n{KERNEL}")
        self.write("src/a.h", "#define WIDE 8\n")
        self.write("src/b.h", "#define WIDE (4 + 4)\n")
        more = "define.CHOICE = '\"a.h\"', '\"b.h\"'\n"
        before = self.hashes(more)
        self.write("src/b.h", "#define WIDE (2 * 4)\n")
        self.assertEqual([a == b for a, b in zip(before, self.hashes(more))], [True, False])
        notes = [note for row in self.rows_that_give(12, more) for note in row["notes"]]
        self.assertIn("best", {note["code"] for note in notes})

    def test_no_cache_serves_the_build_from_before_an_edit(self):
        self.write("src/k.cl", f"#include <wide.h>\n{KERNEL}")
        for wide in (8, 4):
            self.write("lib/wide.h", f"#define WIDE {wide}\n")
            self.rows_that_give(96 // wide, "[backend opencl]\nbuild_options = -I lib\n")

    def test_a_namesake_in_the_current_folder_is_refused(self):
        self.write("src/k.cl", f'#include "wide.h"\n{KERNEL}')
        self.write("src/wide.h", "#define WIDE 8\n")
        self.write("wide.h", "#define WIDE 4\n")
        self.assertIn("may take the current folder's wide.h", self.refusal(""))

    def test_a_late_header_among_hundreds_counts(self):
        self.write("src/k.cl", "".join(f'#include "{i}.h"\n' for i in range(300)))
        for i in range(300):
            self.write(f"src/{i}.h", "\n")
        before = self.hashes("")
        self.write("src/299.h", "edited\n")
        self.assertNotEqual(self.hashes(""), before)


if __name__ == "__main__":
    harness.main()
