"""The sycl backend, on Intel's CPU runtime if there is no GPU."""

import harness
import optional_backend

REVERSE = """\
#include "factor.h"
kernel void reverse(global const long *x, global long *y, local long *part, short add, long more) {
    const size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    part[get_local_id(0)] = x[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    y[i] = FACTOR * part[get_local_size(0) - 1 - get_local_id(0)] + add + more;
}
"""
KEYS = """
entry = reverse
threads = (16, 3)
group = 8x1
size = 48
arg.x = in i64[size] index
arg.y = out i64[size]
arg.part = local i64[8]
arg.add = i16 -3
arg.more = i64 5000000000
"""


class Sycl(optional_backend.Checks, harness.TestCase):
    backend = "sycl"

    def rows(self, source, keys, status):
        self.need("sycl")
        self.need("opencl")
        folder = self.folder / "two words"
        folder.mkdir(exist_ok=True)
        (folder / "k.cl").write_text(source)
        (folder / "factor.h").write_text("#define FACTOR 7\n")
        config = f"[kernel k]\nsource.sycl = {folder}/k.cl\nsource.opencl = {folder}/k.cl{keys}"
        return self.results(config, "--backend=sycl,opencl", status=status)["results"]

    def test_opencl_c_gives_what_it_gives_on_opencl(self):
        rows = self.rows(REVERSE, KEYS, 0)
        self.assertEqual([(row["status"], row["check"]) for row in rows], [("ok", "peer")] * 2)

    def test_mistakes_are_named(self):
        for source, keys, words in (
            (REVERSE.replace("x[i]", "z[i]"), KEYS, "k.cl:4:"),
            (REVERSE, KEYS.replace("in i64", "in f64"), "arg.x: the kernel declares long"),
        ):
            with self.subTest(words):
                row = next(row for row in self.rows(source, keys, 1) if "sycl" in row["device"])
                self.assertEqual(row["status"], "failed")
                self.assertIn(words, row["reason"])


if __name__ == "__main__":
    harness.main()
