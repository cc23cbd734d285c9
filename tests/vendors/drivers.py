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

# Oclgrind interprets: it would take hours over work that is sized to last, or to show a lost order.
LONG_CHECKS = ("order", "repeat", "in-flight", "block", "timestamps", "own-interval", "regions")
SUITES = "startup dispatch alloc transfer chain stream gemm matvec decode offload kernel"
INTERPRETED = (
    *(f"--section={suite}" for suite in SUITES.split()),
    "--set=stream.size=1001",
    "--set=gemm.size=9x12x20",
    "--set=gemm.tile=32x32x16, 32x32x16/k2, 16x32x64, 64x32x16",
    "--set=matvec.size=5x132, 2x2001",
    "--set=matvec weights.size=2x256",
)
RACY = "kernel void racy(global uint *y) { y[0] = get_global_id(0); }"
COMPLAINT = r"(data race|Invalid (read|write)|divergence).*"


def gpurun(env, *args):
    command = [BUILD / "gpurun", *args]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False)


def conform_faults(name, backend, env):
    skips = [f"--skip={check}" for check in LONG_CHECKS if name == "oclgrind"]
    done = gpurun(env, "conform", *skips, backend)
    if done.returncode:
        failures = [line for line in done.stdout.splitlines() if line.startswith("FAIL")]
        yield "conform: " + "\n".join(failures) + done.stderr


def is_on_matrices(row):
    return row["params"].get("variant") == "tensor" or row["params"].get("type") == "tensor_f16"


def may_skip(name, row):
    if is_on_matrices(row):
        return name != "lavapipe"
    if name == "rusticl" and row["reason_code"] == "device_limit":
        # Only the oldest suites have kernels for its groups of 32.
        return row["section"] in ("decode", "matvec weights")
    return row["suite"] == "timer" and (name == "rusticl" or row["params"]["source"] == "command")


def case_faults(name, backend, env):
    smaller = INTERPRETED if name == "oclgrind" else ()
    done = gpurun(env, f"--backend={backend}", "--format=json", *smaller, CASES)
    if not done.stdout:
        yield done.stderr
        return
    rows = json.loads(done.stdout)["results"]
    print(f"{name}: {sum(row['status'] == 'ok' for row in rows)} of {len(rows)} rows are ok")
    for row in rows:
        case = f"{row['suite']} {row['params']}"
        if row["status"] == "ok" and is_on_matrices(row):
            if "emulated_matrices" not in [note["code"] for note in row["notes"]]:
                yield f"{case} passes for matrix units"
        elif row["status"] != "ok" and not (row["status"] == "skipped" and may_skip(name, row)):
            yield f"{case}: {row['reason_code']}: {row['reason']}"
    if report := re.search(COMPLAINT, done.stderr):
        yield done.stderr[report.start() :][:2000]


def finds_a_race(env, folder):
    (folder / "racy.cl").write_text(RACY)
    config = folder / "racy.ini"
    config.write_text(
        "[kernel racy]\nsource.opencl = racy.cl\narg.y = out u32[1]\nthreads = 4\ngroup = 4\n"
        "entry = racy\nsamples = 1\nbaseline = none\n"
    )
    return re.search(COMPLAINT, gpurun(env, "--backend=opencl", config).stderr)


def faults(name, folder):
    backend, driver, more = SETUPS[name]
    (folder / "only.icd").write_text(f"{driver}\n")
    chosen = {"VK_ICD_FILENAMES": driver} if backend == "vulkan" else {"OCL_ICD_VENDORS": folder}
    env = {**os.environ, **more, **chosen}
    if name == "oclgrind" and not finds_a_race(env, folder):
        yield "a kernel with a race got no complaint, so the check is not working"
    yield from conform_faults(name, backend, env)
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
