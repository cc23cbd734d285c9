#!/bin/sh
# neon.sh CMAKE BUILD_FOLDER [CMAKE_OPTION...]: checks the NEON kernels under emulation.
set -eu
cmake=$1
build=$2
shift 2
compiler=aarch64-linux-gnu-gcc

skip() {
    echo "skipped: needs gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user"
    exit 77
}
command -v "$compiler" >/dev/null || skip
command -v qemu-aarch64 >/dev/null || skip
start_file=$("$compiler" -print-file-name=crt1.o)
[ -f "$start_file" ] || skip

# The host's flags are not for this compiler.
unset CFLAGS LDFLAGS
"$cmake" -S "$(dirname "$0")/candidates" -B "$build" -DCMAKE_SYSTEM_NAME=Linux \
    -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_C_COMPILER="$compiler" "$@"
"$cmake" --build "$build" --parallel 2
exec qemu-aarch64 -cpu max -L "$(dirname "$start_file")/.." "$build/check_candidates" neon
