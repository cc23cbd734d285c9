"""What the tests of the scripted plugin share."""

from harness import BUILD

PLUGIN = f"--plugin={BUILD}/tests/runner/libgpurun-scripted.so"
THREE_CASES = """
[global]
timeout = 500ms
[stream]
op = copy
size = 100, 200, 300
"""


def script(fault, at="case", **more):
    """The environment for a fault; one in a case strikes the second of THREE_CASES."""
    return {"SCRIPT_FAULT": fault, "SCRIPT_AT": at, "SCRIPT_BYTES": "800", **more}


def rows_of(results, device):
    return [row for row in results["results"] if row["device"] == device]


def statuses(results, device):
    return [row["status"] for row in rows_of(results, device)]


def notes_of(row):
    return {note["code"]: note["text"] for note in row["notes"]}
