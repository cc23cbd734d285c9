"""What the gate passes and fails. test_evidence.c holds its error rates."""

import json

import harness
import samples
from samples import device, record, row, time


def repeated(median, wobble=0.002):
    return time(median, runs=[median * (1 + wobble * step) for step in (-2, -1, 0, 1, 2)])


def run(host=(10, 20, 30), on_device=(5, 15, 25), wobble=0.002, **more):
    rows = [
        row("dispatch", {"batch": n}, repeated(a, wobble), device_us=repeated(b, wobble))
        for n, (a, b) in enumerate(zip(host, on_device), 1)
    ]
    return record(rows, **more)


class Gate(samples.TestCase):
    def gate(self, new, *args, old=None, status=0):
        paths = [f"--baseline={self.save('old.json', old or run())}", self.save("new.json", new)]
        return self.compare(*paths, *args, status=status)

    def test_each_case_gets_a_verdict_on_both_clocks(self):
        new = run((10, 16, 31.5), (6, 15, 25))
        found = json.loads(self.gate(new, "--format=json", status=1))
        self.assertEqual(
            [(each["clock"], each["verdict"]) for each in found["cases"]],
            [("host", "same"), ("device", "slower"), ("host", "faster"), ("device", "same")]
            + [("host", "inconclusive"), ("device", "same")],
        )
        self.assertEqual(
            found["failures"], ["vulkan:0: dispatch batch=1: 20.0% slower on the device clock"]
        )
        text = self.gate(new, status=1)
        self.assert_line(text, "1 10.0 10.0 +0.0% ±0.3 same 5.00 6.00 +20.0% ±0.4 slower")
        self.assert_line(text, "FAILED at 5%: 1 slower, 1 faster, 3 same, 1 inconclusive.")
        self.gate(new, "--threshold=25%")
        self.gate(new, "--metric=host")

    def test_strict_fails_on_inconclusive_alone(self):
        self.gate(run(), "--strict")
        self.assertIn("6 inconclusive", self.gate(run(wobble=0.1)))
        self.gate(run(wobble=0.1), "--strict", status=1)

    def test_a_case_that_was_ok_must_still_be(self):
        self.assertIn("batch=3: was ok, now missing", self.gate(run((10, 20)), status=1))
        for status in ("skipped", "wrong", "failed"):
            new = run()
            new["results"][1] = row("dispatch", {"batch": 2}, status=status, reason="why")
            self.assertIn(f"batch=2: was ok, now {status}: why", self.gate(new, status=1))
            self.gate(run(), old=new)
            self.gate(new, old=new)

    def test_an_incomplete_file_fails(self):
        self.assertIn("new is incomplete", self.gate(run(complete=False), status=1))
        self.assertIn("old is incomplete", self.gate(run(), old=run(complete=False), status=1))

    def test_a_software_device_does_not_pass_for_the_gpu(self):
        new = run(devices=[device(model="llvmpipe", kind="software")])
        self.assertIn("Model X was replaced by a software device", self.gate(new, status=1))

    def test_nothing_to_compare_fails(self):
        self.assertIn("nothing to compare", self.gate(record([]), old=record([]), status=1))
        self.assertIn("3 cases are missing", self.gate(run(devices=[device(model="Y")]), status=1))
        new = run()
        for each in new["results"]:
            each["method"] = 2
        text = self.gate(new, status=1)
        self.assertIn("nothing to compare", text)
        self.assertIn("differs in its method", text)

    def test_devices_pair_whatever_the_host_the_index_or_the_driver(self):
        old = run(devices=[device(model="llvmpipe (LLVM 15.0.6, 256 bits)")])
        moved = device("vulkan:1", "llvmpipe (LLVM 17.0.1, 256 bits)", driver="2.0")
        new = {**run(devices=[moved]), "host": {"name": "elsewhere"}}
        for each in new["results"]:
            each["device"] = "vulkan:1"
        self.assertIn("6 same", self.gate(new, old=old))

    def test_single_runs_are_called_too_narrow_and_several_baselines_widen_them(self):
        def single(median):
            return record([row("dispatch", {"batch": 1}, median)])

        self.assertIn("too narrow", self.gate(single(11.5), old=single(10), status=1))
        others = [f"--baseline={self.save(f'{us}.json', single(us))}" for us in (9, 11.2, 10.4)]
        text = self.gate(single(11.5), *others, old=single(10))
        self.assertNotIn("too narrow", text)
        self.assertIn("1 inconclusive", text)
        self.gate(single(30), *others, old=single(10), status=1)


if __name__ == "__main__":
    harness.main()
