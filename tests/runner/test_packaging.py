"""The man page and the completion keep up with the program."""

import re
import subprocess

import harness

COMPLETE = """
source "$1"; shift
COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
_gpurun; echo "${COMPREPLY[@]}"
"""


def complete(*words):
    script = harness.SOURCE / "packaging/gpurun.bash"
    command = ["bash", "-c", COMPLETE, "bash", script, harness.PROGRAM, *words]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


class Packaging(harness.TestCase):
    def test_every_option_is_in_the_man_page_and_the_manual(self):
        options = re.findall(r"^  (--[a-z-]+)", harness.gpurun("--help").stdout, re.MULTILINE)
        self.assertIn("--backend", options)
        for name in ("packaging/gpurun.1", "docs/running.md"):
            text = (harness.SOURCE / name).read_text().replace("\\-", "-")
            self.assertEqual([option for option in options if option not in text], [], name)

    def test_completion_offers_options_values_and_suites(self):
        self.assertEqual(complete("--dr"), ["--dry-run"])
        self.assertEqual(complete("--format", "=", "ma"), ["markdown"])
        self.assertEqual(complete("suites", "ge"), ["gemm"])
        self.assertEqual(complete("suites", "tim"), ["timer"])
        self.assertEqual(complete("--backend", "=", "vulkan,cu"), ["vulkan,cuda"])
        self.assertEqual(complete("compare", "--thr"), ["--threshold"])


if __name__ == "__main__":
    harness.main()
