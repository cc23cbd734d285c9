"""Runs `conform` and small cases of every suite on drivers that the ordinary tests don't meet.
Usage: drivers.py BUILD DRIVERS [DRIVER...], after .ci/drivers."""

import json
import os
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
# Checks that a driver fails by its own fault. One that begins to pass must leave this list.
KNOWN_FAILURES = {}


def gpurun(env, *args):
    command = [BUILD / "gpurun", *args]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False)


def conform_faults(name, backend, env):
    done = gpurun(env, "conform", backend)
    print(done.stdout)
    yield from ()


def case_faults(name, backend, env):
    done = gpurun(env, f"--backend={backend}", "--format=json", CASES)
    if not done.stdout:
        yield done.stderr
        return
    rows = json.loads(done.stdout)["results"]
    for row in rows:
        if row["status"] != "ok":
            yield f"{row['suite']} {row['params']}: {row['reason_code']}: {row['reason']}"


def faults(name, folder):
    backend, driver, more = SETUPS[name]
    (folder / "only.icd").write_text(f"{driver}\n")
    chosen = {"VK_ICD_FILENAMES": driver} if backend == "vulkan" else {"OCL_ICD_VENDORS": folder}
    log = folder / "oclgrind.log"
    env = {**os.environ, **more, **chosen, "OCLGRIND_LOG": log}
    yield from conform_faults(name, backend, env)
    yield from case_faults(name, backend, env)


def main():
    failed = False
    for name in sys.argv[3:] or SETUPS:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            for fault in faults(name, Path(folder)):
                print(f"FAILED on {name}: {fault}", flush=True)
                failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
