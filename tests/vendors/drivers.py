"""Runs `conform` and small cases of every suite on drivers that the ordinary tests don't meet.
Usage: drivers.py BUILD DRIVERS [DRIVER...], after .ci/drivers."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD, DRIVERS = (Path(folder).resolve() for folder in sys.argv[1:3])
CASES = Path(__file__).with_name("small.ini")
LIBRARIES = next(DRIVERS.glob("cl/usr/lib/*-linux-gnu"))

# The backend, its driver's file, and the environment.
SETUPS = {
    "lavapipe": ("vulkan", next(DRIVERS.glob("lavapipe/share/vulkan/icd.d/*.json")), {}),
    "swiftshader": ("vulkan", "/usr/lib/chromium/vk_swiftshader_icd.json", {}),
    "pocl": ("opencl", DRIVERS / "pocl/lib/libpocl.so.2", {}),
    "intel": ("opencl", DRIVERS / "intel/lib/libintelocl.so", {}),
    "rusticl": (
        "opencl",
        LIBRARIES / "libRusticlOpenCL.so.1",
        {"LP_CL": "1", "RUSTICL_ENABLE": "llvmpipe"},
    ),
    "oclgrind": (
        "opencl",
        DRIVERS / "cl/usr/lib/oclgrind/liboclgrind-rt-icd.so",
        {"OCLGRIND_DATA_RACES": "1", "LD_LIBRARY_PATH": str(LIBRARIES)},
    ),
}


def gpurun(env, *args):
    command = [BUILD / "gpurun", *args]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False)


def conform_faults(backend, env):
    done = gpurun(env, "conform", backend)
    if done.returncode:
        failures = [line for line in done.stdout.splitlines() if line.startswith("FAIL")]
        yield "conform: " + "\n".join(failures) + done.stderr


def may_skip(name, row):
    if row["params"].get("variant") == "tensor":
        return name != "lavapipe"
    return row["suite"] == "timer" and (name == "rusticl" or row["params"]["source"] == "command")


def case_faults(name, backend, env):
    done = gpurun(env, f"--backend={backend}", "--format=json", CASES)
    if not done.stdout:
        yield done.stderr
        return
    rows = json.loads(done.stdout)["results"]
    print(f"{name}: {sum(row['status'] == 'ok' for row in rows)} of {len(rows)} rows are ok")
    for row in rows:
        case = f"{row['suite']} {row['params']}"
        if row["status"] == "ok" and row["params"].get("variant") == "tensor":
            if "emulated_matrices" not in [note["code"] for note in row["notes"]]:
                yield f"{case} passes for matrix units"
        elif row["status"] != "ok" and not (row["status"] == "skipped" and may_skip(name, row)):
            yield f"{case}: {row['reason_code']}: {row['reason']}"
    if name == "oclgrind" and (report := re.search(r"(data race|Invalid \w+).*", done.stderr)):
        yield done.stderr[report.start() :][:2000]


def faults(name, folder):
    backend, driver, more = SETUPS[name]
    (folder / "only.icd").write_text(f"{driver}\n")
    chosen = {"VK_ICD_FILENAMES": driver} if backend == "vulkan" else {"OCL_ICD_VENDORS": folder}
    env = {**os.environ, **more, **chosen}
    yield from conform_faults(backend, env)
    yield from case_faults(name, backend, env)


def main():
    failed = False
    for name in sys.argv[3:] or SETUPS:
        with tempfile.TemporaryDirectory() as folder:
            for fault in faults(name, Path(folder)):
                print(f"FAILED on {name}: {fault}", flush=True)
                failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
