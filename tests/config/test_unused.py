"""A value that the user wrote runs in some case, or a warning says why it doesn't."""

import re

import harness


class Unused(harness.TestCase):
    def warned(self, config, *args):
        done = harness.gpurun("--dry-run", *args, config=config)
        self.assertEqual(done.returncode, 0, done.stderr)
        found = re.findall(r":(\d+): warning: (\w+): '(.*)' runs in no case: \w", done.stderr)
        self.assertEqual(len(found), len(done.stderr.splitlines()), done.stderr)
        return [" ".join(each) for each in found]

    def test_each_is_named_with_its_line(self):
        for config, expected in {
            "[gemm]\nvariant = tuned\ntype = f32,\n f16": ["4 type f16"],
            "[gemm]\nvariant = tensor\ntype = f32": ["3 type f32"],
            "[gemm]\nvariant = naive, tensor\ntype = f16": ["2 variant naive"],
            "[gemm]\nvariant = naive\ntile = a, b": ["3 tile a", "3 tile b"],
            "[matvec]\nvariant = library\ntile = a": ["3 tile a"],
            "[transfer]\ndirection = copy\nmemory = pinned": ["3 memory pinned"],
            "[chain]\nop = add\nsize = 8, 4x4": ["3 size 4x4"],
            "[chain]\noutput = fresh\nmode = direct, replay": ["3 mode replay"],
            "[offload]\nsize = 64\nsearch = 1..9": ["3 search 1..9"],
            "[offload]\nop = add\ncache = cold\ndata = vectors": ["3 cache cold", "4 data vectors"],
            "[offload]\nop = add, gemm\nvariant = library": ["2 op add"],
            "[offload]\ndata = shared\nmemory = pinned": ["3 memory pinned"],
            "[global]\ntype = f32\n[gemm a]\nvariant = tensor\n[gemm b]\nvariant = tensor": [
                "2 type f32"
            ],
            "[global]\nsize = 8\nwait = block\n[gemm]\nsize = 4\nwait = spin": [
                "2 size 8",
                "3 wait block",
            ],
        }.items():
            self.assertEqual(self.warned(config), expected, config)

    def test_a_value_that_runs_anywhere_and_a_default_give_none(self):
        for config in (
            "[gemm]\nvariant = tuned, tensor\ntype = f32, f16\ntile = a",
            "[gemm]\nsize = 8, 8",
            "[transfer]\ndirection = copy",
            "[global]\nmode = direct, replay\n[chain]\noutput = fresh\n[dispatch]",
            "[global]\ntime = 1s\n[gemm]\ntime = 2s",
        ):
            self.assertEqual(self.warned(config), [], config)

    def test_tensor_with_no_type_is_f16(self):
        done = harness.gpurun("--dry-run", config="[gemm]\nsize = 8\nvariant = tensor")
        self.assertEqual(done.stderr, "")
        self.assertIn("type=f16", done.stdout)

    def test_a_section_that_is_left_out_may_need_a_global_value(self):
        config = "[global]\ntype = f32\n[gemm a]\nvariant = tensor\n[gemm b]"
        self.assertEqual(self.warned(config, "--section=gemm a"), [])

    def test_the_shipped_configs_give_none(self):
        configs = sorted((harness.SOURCE / "configs").glob("*.ini"))
        self.assertTrue(configs)
        for config in configs:
            self.assertEqual(harness.gpurun("--dry-run", config).stderr, "", config)


if __name__ == "__main__":
    harness.main()
