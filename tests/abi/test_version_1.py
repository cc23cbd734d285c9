"""What was written against version 1 still means the same: the header, configs and options."""

import re

import harness

FIRST = harness.SOURCE / "tests/abi/v1"


def declarations(header):
    """Each member, enumerator, macro and statement, with its types and without its spacing."""
    text = re.sub(r"/\*.*?\*/", "", header.replace("\\\n", ""), flags=re.DOTALL)
    parts = re.split(r"^(#.*)$|[;{}]|,(?=\s*(?:GPURUN_\w+ =|\}))", text, flags=re.MULTILINE)
    return ["".join(part.split()) for part in parts if part and part.strip()]


def lost_from(old, new):
    """The first of the old header's declarations that the new one lacks in that order."""
    remaining = iter(declarations(new))
    return next((each for each in declarations(old) if each not in remaining), None)


class Version1(harness.TestCase):
    header = (FIRST / "gpurun/backend.h").read_text()

    def test_the_header_has_only_grown(self):
        today = (harness.SOURCE / "core/include/gpurun/backend.h").read_text()
        self.assertIsNone(lost_from(self.header, today))

    def test_a_changed_type_is_told_from_an_addition(self):
        changed = self.header.replace("double nanoseconds", "uint64_t nanoseconds")
        self.assertEqual(lost_from(self.header, changed), "doublenanoseconds")
        grown = self.header.replace("} gpurun_interval;", "double more; } gpurun_interval;")
        self.assertIsNone(lost_from(self.header, grown))

    def test_every_key_gives_the_same_cases_by_the_same_names(self):
        done = harness.gpurun("--dry-run", FIRST / "every_key.ini")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertEqual(done.stdout.splitlines(), (FIRST / "cases.txt").read_text().splitlines())

    def test_every_option_is_still_there(self):
        for line in (FIRST / "options.txt").read_text().splitlines():
            command, options = line.split(":")
            shown = harness.gpurun(*command.split()[1:], "--help").stdout
            for option in options.split():
                self.assertRegex(shown, rf"(?m)^ *{option}(?![\w-])", command)

    def test_a_section_is_chosen_by_its_name_or_its_suite(self):
        for chosen, count in (("peak keys", 1), ("peak", 5)):
            done = harness.gpurun("--dry-run", f"--section={chosen}", FIRST / "every_key.ini")
            self.assertEqual(done.stdout.count("[peak"), count)
            self.assertEqual(len(done.stdout.splitlines()), count + 1)


if __name__ == "__main__":
    harness.main()
