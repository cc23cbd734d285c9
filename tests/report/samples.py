"""Results files with known figures, and the reports of them."""

import json
import re

import harness

KEPT = harness.SOURCE / "tests" / "report" / "format_1.json"


def time(median, spread=0.01, runs=None):
    return {
        "median": median,
        "mean": median * 1.25,
        "min": median / 2,
        "p95": median * 2,
        "ci_low": median * (1 - spread),
        "ci_high": median * (1 + spread),
        "samples": 50,
        "runs": runs or [median],
    }


def device(name="vulkan:0", model="Model X", kind="gpu", **more):
    backend = name.split(":")[0]
    return {"id": name, "backend": backend, "name": model, "kind": kind, "driver": "1.0", **more}


def row(suite, params, host=None, on="vulkan:0", **more):
    """`host` is a median, or a whole time."""
    return {
        "device": on,
        "section": suite,
        "suite": suite,
        "method": 1,
        "case": " ".join([suite, *(f"{key}={value}" for key, value in sorted(params.items()))]),
        "params": params,
        "status": "ok",
        "check": "reference",
        "host_us": time(host) if isinstance(host, (int, float)) else host,
        **more,
    }


def record(rows, devices=None, **more):
    ids = dict.fromkeys(each["device"] for each in rows)
    return {
        "format": "gpurun-results",
        "format_version": 1,
        "complete": True,
        "host": {"name": "box"},
        "devices": devices or [device(name) for name in ids],
        "results": rows,
        **more,
    }


class TestCase(harness.TestCase):
    def save(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(content), encoding="utf-8")
        return path

    def compare(self, *args, status=0, columns=""):
        """Standard output; or the message, for bad usage or input."""
        done = harness.gpurun("compare", *args, cwd=self.folder, env={"COLUMNS": str(columns)})
        self.assertEqual(done.returncode, status, done.stderr + done.stdout)
        self.assertNotRegex(done.stdout, r"(?i)\b(inf|nan)\b")
        return done.stderr if status == 2 else done.stdout

    def show(self, content, *args, **more):
        return self.compare(self.save("run.json", content), *args, **more)

    def assert_line(self, text, words):
        """Some line has just these words, however they are spaced."""
        lines = [" ".join(re.sub("─", "", line).split()) for line in text.splitlines()]
        self.assertIn(words, lines, text)
