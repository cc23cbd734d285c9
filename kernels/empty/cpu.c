#include "native/native.h"

static void empty(const gpurun_native_range *range)
{
    (void)range;
}

NATIVE_KERNEL(empty);
