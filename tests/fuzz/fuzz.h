/* What the fuzz targets share. */
#ifndef GPURUN_TESTS_FUZZ_H
#define GPURUN_TESTS_FUZZ_H

#include "base/memory.h"

#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* With a NUL after it. The caller frees it. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
    return memcpy(memory_zeroed(size + 1, 1), data, size);
}

static inline FILE *fuzz_sink(void)
{
    static FILE *sink;
    if (!sink)
        sink = fopen("/dev/null", "we");
    return sink;
}

#endif
