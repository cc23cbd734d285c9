"""For tests that write a config, its sources and its arrays into a folder, and run it."""

import json
import struct

import harness


def note(row, code):
    return next((each["text"] for each in row["notes"] if each["code"] == code), None)


class ConfigCase(harness.TestCase):
    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def save(self, name, values, dtype="<f4", layout="f"):
        """An .npy file. `layout` packs one value, or a tuple, as the struct module does."""
        header = f"{{'descr': {dtype!r}, 'fortran_order': False, 'shape': ({len(values)},), }}\n"
        data = b"".join(struct.pack(layout, *v if isinstance(v, tuple) else [v]) for v in values)
        start = b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode()
        (self.folder / name).write_bytes(start + data)

    def launch(self, text, *args, env=None):
        self.write("k.ini", text)
        return harness.gpurun(*args, "k.ini", cwd=self.folder, env=env)

    def rows(self, text, backend, *args, status=0):
        """Lists of rows, by their section's name."""
        self.need(backend)
        options = ("--format=json", f"--backend={backend}", "--set=global.samples=1")
        done = self.launch(text, *options, "--set=global.warmup=0", *args)
        self.assertEqual(done.returncode, status, done.stderr + done.stdout[-3000:])
        found = {}
        for row in json.loads(done.stdout)["results"]:
            found.setdefault(row["section"].split()[-1], []).append(row)
        return found

    def assert_right(self, rows, count=1, check="file"):
        found = [(row["status"], row["check"]) for row in rows]
        self.assertEqual(found, [("ok", check)] * count, [row["reason"] for row in rows])

    def assert_fault(self, rows, status, reason):
        self.assertEqual([row["status"] for row in rows], [status], rows)
        self.assertIn(reason, rows[0]["reason"])

    def assert_error(self, text, line, message):
        """A dry run must blame the first line that starts with `line`."""
        done = self.launch(text, "--dry-run")
        number = next(i for i, one in enumerate(text.split("\n"), 1) if one.startswith(line))
        self.assertEqual(done.returncode, 2, done.stdout)
        self.assertIn(f"k.ini:{number}: ", done.stderr)
        self.assertIn(message, done.stderr)
