"""Compiles every built-in kernel with AMD's and Intel's compilers, and fails if a device would be
offered only kernels that spill. Usage: spills.py BUILD DRIVERS [DEVICE...], after .ci/drivers."""

import concurrent.futures
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD, DRIVERS = (Path(folder).resolve() for folder in sys.argv[1:3])
OFFERS = BUILD / "tests/vendors/vendors.offers"
HARMLESS_SPILLS = 32  # as in the trial
MATRICES = {"navi31": True, "vega10": False, "tgl": False, "dg2": True, "lnl": True, "bmg": True}


def offers(*args, **env):
    command = [OFFERS, *args]
    return json.loads(subprocess.check_output(command, env={**os.environ, **env}))


def mesa(driver, **env):
    return offers(
        BUILD / "libgpurun-vulkan.so",
        VK_ICD_FILENAMES=str(DRIVERS / f"mesa/usr/share/vulkan/icd.d/{driver}_icd.json"),
        LD_LIBRARY_PATH=str(next(DRIVERS.glob("mesa/usr/lib/*-linux-gnu"))),
        MESA_SHADER_CACHE_DIR=str(DRIVERS / "cache"),
        **env,
    )


def radv(family):
    return mesa("radeon", LD_PRELOAD="libamdgpu_noop_drm_shim.so", AMDGPU_GPU_ID=family)


def intel(device_id):
    with tempfile.NamedTemporaryFile() as node:
        return mesa(
            "intel",
            LD_PRELOAD=str(BUILD / "tests/vendors/libintel_kernel.so"),
            STANDIN_DEVICE=device_id,
            STANDIN_NODE=node.name,
        )


def assembly(kernel, chip):
    """With libclc's built-in functions in place of ROCm's."""
    (source,) = BUILD.glob(f"kernels/**/{kernel}.cl")
    command = [
        DRIVERS / "llvm/usr/lib/llvm-19/bin/clang",
        "-target",
        "amdgcn-amd-amdhsa",
        f"-mcpu={chip}",
        "-nogpulib",
        "-O3",
    ]
    command += ["-w", "-cl-std=CL1.2", "-Xclang", "-finclude-default-header", "-S", "-o", "-"]
    command += ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", "/usr/lib/clc/amdgcn--amdhsa.bc"]
    libraries = next(DRIVERS.glob("llvm/usr/lib/*-linux-gnu"))
    env = {**os.environ, "LD_LIBRARY_PATH": f"{libraries}:{DRIVERS}/llvm/usr/lib/llvm-19/lib"}
    return subprocess.check_output([*command, source], text=True, env=env)


def llvm(chip):
    properties = {
        "kind": "gpu",
        "vendor_id": "0x1002",
        "formats": "opencl-c",
        "features": "f64 f16",
        "compute_units": "104" if chip == "gfx90a" else "48",
        "max_group_threads": "256",
        "max_shared_bytes": "65536",
    }
    found = offers("--properties", json.dumps(properties))
    for name, about in found["kernels"].items():
        text = assembly(name, chip)
        scratch = int(re.search(r"\.private_segment_fixed_size: *(\d+)", text)[1]) // 4
        about["spills"] = scratch if scratch > HARMLESS_SPILLS else 0
        about["paired"] = text.count("v_dual_fmac_f32")
    return found


DEVICES = {
    "navi31": lambda: radv("navi31"),
    "vega10": lambda: radv("vega10"),
    "tgl": lambda: intel("9a49"),
    "dg2": lambda: intel("5690"),
    "lnl": lambda: intel("64a0"),
    "bmg": lambda: intel("e202"),
    "gfx90a": lambda: llvm("gfx90a"),
    "gfx1100": lambda: llvm("gfx1100"),
}


def faults(device, found):
    kernels = found["kernels"]
    for name, about in kernels.items():
        if "spills" not in about:
            yield f"{name}: {about.get('error', 'the compiler told nothing of its spills')}"
    clean = {name for name, about in kernels.items() if about.get("spills") == 0}
    # gemm_balanced is the largest of gemm_tuned's tiles, and races against the others.
    for entry in {about["entry"] for about in kernels.values()} - {"gemm_balanced"}:
        if not any(kernels[name]["entry"] == entry for name in clean):
            yield f"every variant of {entry} spills"
    for problem, trial in found["trials"].items():
        if not any(clean.issuperset(steps) for steps in trial.values()):
            yield f"problem {problem} is offered only tiles that spill: {', '.join(trial)}"
    if any(": f16 " in problem for problem in found["trials"]) != MATRICES.get(device, False):
        yield "the tensor kernel is offered where there are no matrix units, or the reverse"
    if device == "gfx1100" and kernels["peak_f32_paired"]["paired"] < 500:
        yield "under 500 of the 512 multiply-adds of peak's loop are issued in pairs"


def main():
    names = sys.argv[3:] or list(DEVICES)
    failed = False
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        for device, found in zip(names, pool.map(lambda name: DEVICES[name](), names)):
            spilling = [
                f"{k} {v['spills']}" for k, v in found["kernels"].items() if v.get("spills")
            ]
            print(f"{device}: {len(found['kernels'])} kernels; spills: {', '.join(spilling) or 0}")
            for fault in faults(device, found):
                print(f"FAILED on {device}: {fault}")
                failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
