"""`gpurun NAME`, and messages that point the right way."""

import subprocess

import harness


class Names(harness.TestCase):
    def listed(self, name):
        done = harness.gpurun("--dry-run", name, cwd=self.folder)
        return done.stdout + done.stderr

    def test_a_file_comes_first_then_a_config_then_a_suite(self):
        (self.folder / "gemm").mkdir()
        self.assertEqual(self.listed("gemm"), self.listed(harness.SOURCE / "configs/gemm.ini"))
        self.assertIn("[stream] stream ", self.listed("stream"))
        (self.folder / "full").write_text("[peak]\ntype = f32\n")
        self.assertIn("1 case on each device", self.listed("full"))
        self.assertIn("did you mean 'decode'?", self.listed("decoed"))

    def test_an_option_in_a_config_points_to_the_command_line(self):
        for config in ("[global]\noutput = a.json\n[peak]", "[peak]\noutput = a.json"):
            self.assertIn("use --output", harness.gpurun("--dry-run", config=config).stderr)

    def test_a_suggestion_is_never_another_type_or_unit(self):
        def refusal(key, value):
            config = f"[global]\n{key} = {value}\n[matvec]"
            return harness.gpurun("--dry-run", config=config).stderr

        for key, value in (("type", "f64"), ("type", "i32"), ("type", "q4_1"), ("unit", "ps")):
            self.assertIn("expected one of", refusal(key, value))
        self.assertIn("did you mean 'f16'", refusal("type", "fp16"))
        self.assertIn("did you mean 'ms'", refusal("unit", "msec"))

    def test_a_full_disk_on_standard_output_is_named(self):
        with open("/dev/full", "w") as full:
            command = [harness.PROGRAM, "--backend=cpu", *harness.BRIEF, "dispatch"]
            done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
        self.assertEqual(done.returncode, 1)
        self.assertIn("standard output: No space left on device", done.stderr)


if __name__ == "__main__":
    harness.main()
