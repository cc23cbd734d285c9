"""What a user is told on a machine without Vulkan, or without matrix units."""

import harness

DISPATCH = "[dispatch]\nbatch = 1\n"


class Missing(harness.TestCase):
    def assert_unavailable(self, env, package):
        done = harness.gpurun("--backend=vulkan", config=DISPATCH, env=env)
        self.assertEqual(done.returncode, 3, done.stderr)
        self.assertIn(package, done.stderr)

    def test_a_missing_driver_names_its_package(self):
        self.need("vulkan")
        nowhere = str(self.folder / "none.json")
        env = {"VK_ICD_FILENAMES": nowhere, "VK_DRIVER_FILES": nowhere}
        self.assert_unavailable(env, "mesa-vulkan-drivers")

    def test_a_loader_that_does_not_load_names_its_package(self):
        (self.folder / "libvulkan.so.1").write_text("not a library")
        self.assert_unavailable({"LD_LIBRARY_PATH": str(self.folder)}, "install libvulkan1")

    def test_lavapipe_is_never_given_a_loop_that_it_would_cut_short(self):
        self.need("vulkan")
        config = "[matvec]\nsize = 1x600000\nvariant = naive\nbaseline = none\n" + DISPATCH
        results = self.results(config, "--backend=vulkan")
        if "llvmpipe" not in results["devices"][0]["name"]:
            self.skipTest("not lavapipe")
        row = results["results"][0]
        self.assertEqual(row["status"], "skipped")
        self.assertIn("65535", row["reason"])


if __name__ == "__main__":
    harness.main()
