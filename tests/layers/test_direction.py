"""Includes run one way, and the engine and the reports know nothing that is built on them."""

import re

import harness

CORE = ["include", "base", "plugin", "results", "config", "program", "runner"]
ENGINE = [f"core/{folder}" for folder in CORE]
# What each layer may include besides itself.
BELOW = {layer: ENGINE[:place] for place, layer in enumerate(ENGINE)} | {
    "backends": ["core/include"],
    "kernels": ENGINE[:-1],
    "bench/report": ENGINE,
    "bench/compare": [*ENGINE, "bench/report"],
    "bench/energy": ENGINE,
    "bench/suites": [*ENGINE, "kernels", "bench/report", "bench/energy"],
    "bench/conform": [*ENGINE, "kernels"],
    "bench/cli": [*ENGINE, "bench/report", "bench/compare", "bench/suites", "bench/conform"],
}
ROOTS = ["core", "core/include", "kernels", "bench", "backends"]


def layer_of(path):
    name = path.resolve().relative_to(harness.SOURCE.resolve()).as_posix()
    return next((layer for layer in BELOW if name.startswith(f"{layer}/")), name)


def sources(*folders):
    paths = [path for folder in folders for path in (harness.SOURCE / folder).rglob("*.[ch]")]
    assert paths, folders
    return paths


def upward_includes(path, text):
    allowed = [layer_of(path), *BELOW[layer_of(path)]]
    found = []
    for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', text, re.MULTILINE):
        places = [path.parent / name, *(harness.SOURCE / root / name for root in ROOTS)]
        layers = [layer_of(place) for place in places if place.is_file()]
        if layers and not set(layers) & set(allowed):
            found.append(name)
    return found


def suite_names():
    listing = (harness.SOURCE / "bench/suites/list.inc").read_text()
    return re.findall(r"^SUITE\((\w+)\)", listing, re.MULTILINE)


class Direction(harness.TestCase):
    def test_no_include_runs_upward(self):
        for path in sources("core", *(layer for layer in BELOW if layer not in ENGINE)):
            with self.subTest(path):
                self.assertEqual(upward_includes(path, path.read_text()), [])

    def test_one_that_did_would_be_seen(self):
        text = '#include "base/text.h"\n#include "runner/run.h"\n#include <catalog.h>\n'
        found = upward_includes(harness.SOURCE / "core/config/plan.c", text)
        self.assertEqual(found, ["runner/run.h", "catalog.h"])

    def test_the_engine_names_no_api_and_no_operation(self):
        names = r"(?i)cuda|vulkan|opencl|gemm|matvec|offload|wgmma"
        for path in sources(*ENGINE[1:]):
            with self.subTest(path):
                code = re.sub(r"(?s)/\*.*?\*/", "", path.read_text())
                self.assertEqual(re.findall(names, code), [])

    def test_the_engine_and_the_reports_name_no_suite(self):
        names = f'"(?:{"|".join(suite_names())})"'
        for path in sources(*ENGINE[1:], "bench/report", "bench/compare"):
            with self.subTest(path):
                # The host's "kernel" is the system's.
                text = path.read_text().replace('(host, "kernel"', "")
                self.assertEqual(re.findall(names, text), [])


if __name__ == "__main__":
    harness.main()
