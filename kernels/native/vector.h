/* One vocabulary for the instruction sets, so that each kernel is written once. A `vector` has
 * LANES floats, and takes + and *.
 *
 *   vector_load_first, _store_first   touch only the first `count` floats, 1 to LANES
 *   vector_stream                     an aligned store past the caches; vector_fence ends a run
 *   vector_pick                       lane i becomes lane `lanes[i]`
 *   vector_sum_pairs                  the sums of neighbouring lanes, of one vector then another
 *   vector_sum4                       the sums of the lanes of four vectors */
#ifndef GPURUN_KERNELS_NATIVE_VECTOR_H
#define GPURUN_KERNELS_NATIVE_VECTOR_H

#include "native.h"

typedef float quad __attribute__((vector_size(16)));

#if defined(TARGET_avx512)
#include "vector_avx512.h"
#elif defined(TARGET_avx2)
#include "vector_avx2.h"
#elif defined(TARGET_neon)
#include "vector_neon.h"
#else
#include "vector_scalar.h"
#endif

/* For a `count` that is often LANES. */
SPECIALIZED vector vector_load_some(const float *from, size_t count)
{
    return count == LANES ? vector_load(from) : vector_load_first(from, count);
}

SPECIALIZED void vector_store_some(float *to, vector value, size_t count)
{
    if (count == LANES)
        vector_store(to, value);
    else
        vector_store_first(to, value, count);
}

#endif
