"""Holds results to docs/results.schema.json."""

import json
import subprocess
import sys
import unittest

import harness

VALIDATE = """
import json, sys, jsonschema
schema = json.load(open(sys.argv[1], encoding="utf-8"))
jsonschema.Draft202012Validator.check_schema(schema)
# Readers allow unknown members, but ours must all be documented.
names = ("row", "time", "host", "device", "crossover", "model")
for part in [schema, *(schema["$defs"][name] for name in names)]:
    part["additionalProperties"] = False
jsonschema.Draft202012Validator(schema).validate(json.load(sys.stdin))
"""


def errors(content):
    """The validator's complaint, or "". The module may be only in the system's Python."""
    for python in (sys.executable, "/usr/bin/python3"):
        command = [python, "-c", VALIDATE, harness.SOURCE / "docs/results.schema.json"]
        done = subprocess.run(
            command, input=json.dumps(content), capture_output=True, text=True, check=False
        )
        if "No module named" not in done.stderr:
            return done.stderr
    raise unittest.SkipTest("needs python3-jsonschema")
