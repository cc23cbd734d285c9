#include <arm_neon.h>

typedef float32x4_t vector;
enum { LANES = 4, REGISTERS = 32 };

SPECIALIZED vector vector_splat(float value)
{
    return vdupq_n_f32(value);
}

SPECIALIZED vector vector_load(const float *from)
{
    return vld1q_f32(from);
}

SPECIALIZED vector vector_load_first(const float *from, size_t count)
{
    return (vector){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0,
                    count > 3 ? from[3] : 0};
}

SPECIALIZED void vector_store(float *to, vector value)
{
    vst1q_f32(to, value);
}

SPECIALIZED void vector_store_first(float *to, vector value, size_t count)
{
    to[0] = value[0];
    if (count > 1)
        to[1] = value[1];
    if (count > 2)
        to[2] = value[2];
    if (count > 3)
        to[3] = value[3];
}

/* Arm's cores notice a run of whole-line stores, and bypass the caches by themselves. */
SPECIALIZED void vector_stream(float *to, vector value)
{
    vst1q_f32(to, value);
}

SPECIALIZED void vector_fence(void)
{
}

SPECIALIZED vector vector_fma(vector a, vector b, vector addend)
{
    return vfmaq_f32(addend, a, b);
}

SPECIALIZED vector vector_pick(vector value, const int32_t *lanes)
{
    return (vector){value[lanes[0]], value[lanes[1]], value[lanes[2]], value[lanes[3]]};
}

SPECIALIZED vector vector_sum_pairs(vector a, vector b)
{
    return vpaddq_f32(a, b);
}

SPECIALIZED quad vector_sum4(vector a, vector b, vector c, vector d)
{
    return (quad)vpaddq_f32(vpaddq_f32(a, b), vpaddq_f32(c, d));
}
