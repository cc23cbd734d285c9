/* gpurun's portable dialect in GNU C, for kernels with no shared memory or barriers: a group's
 * threads are the turns of a loop. It follows gpurun/backend.h and these macros:
 * GPURUN_ARGS, the number of arguments, and GPURUN_BUFFER_MASK, with bit n set if the nth is a
 * buffer. See docs/dialect.md. */
#define GPURUN_DIALECT 2

typedef unsigned int uint;
#if __STDC_VERSION__ <= 201710L
#define bool _Bool
#define true 1
#define false 0
#endif

typedef struct float4 {
    float x, y, z, w;
} float4;

typedef union gpurun_word {
    void *gpurun_buffer;
    float gpurun_float;
    int gpurun_int;
    uint gpurun_uint;
} gpurun_word;

typedef struct gpurun_thread {
    uint gpurun_global[3], gpurun_group[3], gpurun_groups[3];
    gpurun_word gpurun_args[GPURUN_ARGS + 1];
} gpurun_thread;

#define GPURUN_INLINE static inline __attribute__((always_inline))
#ifdef __clang__
#define GPURUN_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#define UNROLLED _Pragma("unroll")
#else
#define GPURUN_INDEPENDENT _Pragma("GCC ivdep")
#define UNROLLED _Pragma("GCC unroll 64")
#endif
#define ROLLED _Pragma("GCC unroll 1")

GPURUN_INLINE void gpurun_body(const gpurun_thread *gpurun_self);

/* The threads along x are the innermost loop, for the compiler to vectorise. */
GPURUN_INLINE void gpurun_run_group(gpurun_thread *self, uint width, uint height, uint depth)
{
    const uint begin = self->gpurun_group[0] * width;
    for (uint z = 0; z < depth; z++) {
        for (uint y = 0; y < height; y++) {
            GPURUN_INDEPENDENT for (size_t x = begin; x < (size_t)begin + width; x++) {
                gpurun_thread one = *self;
                one.gpurun_global[0] = (uint)x;
                one.gpurun_global[1] = self->gpurun_group[1] * height + y;
                one.gpurun_global[2] = self->gpurun_group[2] * depth + z;
                gpurun_body(&one);
            }
        }
    }
}

GPURUN_INLINE void gpurun_run(const gpurun_native_range *range, uint width, uint height, uint depth)
{
    const uint across = range->groups[0], down = range->groups[1];
    gpurun_thread self = {.gpurun_groups = {across, down, range->groups[2]}};
    UNROLLED for (int i = 0; i < GPURUN_ARGS; i++) {
        if (GPURUN_BUFFER_MASK >> i & 1)
            self.gpurun_args[i].gpurun_buffer = range->args[i];
        else
            __builtin_memcpy(&self.gpurun_args[i].gpurun_uint, range->args[i], sizeof(uint));
    }
    uint x = range->first % across, y = range->first / across % down;
    uint z = range->first / across / down;
    for (uint64_t left = range->count; left > 0; left--) {
        self.gpurun_group[0] = x;
        self.gpurun_group[1] = y;
        self.gpurun_group[2] = z;
        gpurun_run_group(&self, width, height, depth);
        x = x + 1 < across ? x + 1 : 0;
        y = x ? y : y + 1 < down ? y + 1 : 0;
        z += !x && !y;
    }
}

#define KERNEL(name) \
    void gpurun_entry_##name(const gpurun_native_range *gpurun_range) \
    { \
        gpurun_run(gpurun_range, GROUP_X, GROUP_Y, GROUP_Z); \
    } \
    GPURUN_INLINE void gpurun_body(const gpurun_thread *gpurun_self) \
    {
/* For the plugin, each argument leaves its place and its scalar's code (see common/parameter.c) in
 * a section, whose ends the linker names. */
extern const uint __start_gpurun_parameters[] __attribute__((weak));
extern const uint __stop_gpurun_parameters[] __attribute__((weak));
const uint *const gpurun_section_ends[] = {__start_gpurun_parameters, __stop_gpurun_parameters};
#define GPURUN_ARGUMENT(index, is_buffer, type, name, declaration, member) \
    _Static_assert(index < GPURUN_ARGS && (GPURUN_BUFFER_MASK >> index & 1) == is_buffer, \
                   "the launch's arguments do not match this declaration of " #name); \
    static const uint gpurun_parameter_##name __attribute__((used, section("gpurun_parameters"))) = \
        index << 8 | _Generic((type){0}, float: 1, float4: 1, double: 2, int: 8, uint: 9, default: 0); \
    declaration = gpurun_self->gpurun_args[index].member;
#define IN const
#define OUT
#define INOUT
#define BUFFER0(access, type, name) \
    GPURUN_ARGUMENT(__COUNTER__, 1, type, name, access type *restrict name, gpurun_buffer)
#define BUFFER1 BUFFER0
#define BUFFER2 BUFFER0
#define BUFFER3 BUFFER0
#define BUFFER4 BUFFER0
#define BUFFER5 BUFFER0
#define BUFFER6 BUFFER0
#define BUFFER7 BUFFER0
#define GPURUN_VALUE(type, name) \
    GPURUN_ARGUMENT(__COUNTER__, 0, type, name, const type name, gpurun_##type)
/* Through a second macro, so that the type may be one too. */
#define VALUE(type, name) GPURUN_VALUE(type, name)
#define VALUES(values) values
#define NO_VALUES
#define BODY _Static_assert(__COUNTER__ >= GPURUN_ARGS, "the launch has more arguments than this");
#define END }
#define FUNCTION static inline

/* Defined nowhere: the plugin knows such a kernel by this name when it fails to load. */
void gpurun_threads_cooperate(void);
#define SHARED(type, name, count) static type name[count]; gpurun_threads_cooperate();
#define BARRIER() gpurun_threads_cooperate()

#define GLOBAL_X (gpurun_self->gpurun_global[0])
#define GLOBAL_Y (gpurun_self->gpurun_global[1])
#define GLOBAL_Z (gpurun_self->gpurun_global[2])
#define GROUP_ID_X (gpurun_self->gpurun_group[0])
#define GROUP_ID_Y (gpurun_self->gpurun_group[1])
#define GROUP_ID_Z (gpurun_self->gpurun_group[2])
#define GROUP_COUNT_X (gpurun_self->gpurun_groups[0])
#define GROUP_COUNT_Y (gpurun_self->gpurun_groups[1])
#define GROUP_COUNT_Z (gpurun_self->gpurun_groups[2])
#define LOCAL_X (GLOBAL_X - GROUP_ID_X * GROUP_X)
#define LOCAL_Y (GLOBAL_Y - GROUP_ID_Y * GROUP_Y)
#define LOCAL_Z (GLOBAL_Z - GROUP_ID_Z * GROUP_Z)

#define FLOAT4(x, y, z, w) ((float4){x, y, z, w})
#define TO_FLOAT(x) ((float)(x))
#define TO_INT(x) ((int)(x))
#define TO_UINT(x) ((uint)(x))
#define TO_DOUBLE(x) ((double)(x))

#define GPURUN_PICKER(type) \
    GPURUN_INLINE type gpurun_pick_##type(bool greater, type a, type b) \
    { \
        return (greater ? a < b : b < a) ? b : a; \
    }
GPURUN_PICKER(float)
GPURUN_PICKER(double)
GPURUN_PICKER(int)
GPURUN_PICKER(uint)
#define GPURUN_PICK(greater, a, b) \
    _Generic((a) + (b), float: gpurun_pick_float, double: gpurun_pick_double, \
             int: gpurun_pick_int, uint: gpurun_pick_uint)(greater, a, b)
#define MIN(a, b) GPURUN_PICK(false, a, b)
#define MAX(a, b) GPURUN_PICK(true, a, b)
#define ABS(x) __builtin_fabsf(x)
#define FLOOR(x) __builtin_floorf(x)
#define SQRT(x) __builtin_sqrtf(x)
#define EXP(x) __builtin_expf(x)
#define LOG(x) __builtin_logf(x)
#define SIN(x) __builtin_sinf(x)
#define COS(x) __builtin_cosf(x)

#if defined(__AVX512FP16__) || defined(__ARM_FEATURE_FP16_SCALAR_ARITHMETIC)
typedef _Float16 half2 __attribute__((vector_size(4)));
#define HALF2(low, high) ((half2){(_Float16)(low), (_Float16)(high)})
#define HALF2_FMA(a, b, c) ((a) * (b) + (c))
#define HALF2_LOW(pair) ((float)(pair)[0])
#define HALF2_HIGH(pair) ((float)(pair)[1])
#endif

/* ---- Version 2. Even local names have a prefix, since a user's defines come before. ---- */

typedef struct uint4 {
    uint x, y, z, w;
} uint4;

#define UINT4(x, y, z, w) ((uint4){x, y, z, w})
#define BITS_OF_FLOAT(x) ((gpurun_word){.gpurun_float = (x)}.gpurun_uint)
#define FLOAT_OF_BITS(word) ((gpurun_word){.gpurun_uint = (word)}.gpurun_float)
#define BYTE_OF_WORD(word, index) ((word) >> 8u * (index) & 255u)
#define SIGNED_BYTE_OF_WORD(word, index) ((int)((word) << (24u - 8u * (index))) >> 24)

GPURUN_INLINE float HALF_OF_WORD(uint gpurun_halves, uint gpurun_index)
{
    uint gpurun_bits = gpurun_halves >> 16 * gpurun_index;
    uint gpurun_power = gpurun_bits >> 10 & 31, gpurun_fraction = gpurun_bits & 0x3ff;
    uint gpurun_rebiased = gpurun_power == 31 ? 255 : gpurun_power + 112;
    float gpurun_size = gpurun_power ? FLOAT_OF_BITS(gpurun_rebiased << 23 | gpurun_fraction << 13)
                                     : (float)gpurun_fraction * 0x1p-24f;
    return gpurun_bits & 0x8000 ? -gpurun_size : gpurun_size;
}

GPURUN_INLINE uint gpurun_half_bits(float gpurun_x)
{
    float gpurun_size = ABS(gpurun_x);
    uint gpurun_rebiased = BITS_OF_FLOAT(gpurun_size) - (112u << 23);
    uint gpurun_rounded = (gpurun_rebiased + 0xfff + (gpurun_rebiased >> 13 & 1)) >> 13;
    return (BITS_OF_FLOAT(gpurun_x) >> 16 & 0x8000) |
           (gpurun_size < 0x1p-14f       ? BITS_OF_FLOAT(gpurun_size + 0.5f) & 0xffff
            : gpurun_size < 65520.0f     ? gpurun_rounded
            : gpurun_size == gpurun_size ? 0x7c00
                                         : 0x7e00);
}
#define WORD_OF_HALVES(low, high) (gpurun_half_bits(low) | gpurun_half_bits(high) << 16)

#define GPURUN_ATOMIC_PICK(greater, place, value) ({ \
    __auto_type gpurun_at = &(place); \
    __auto_type gpurun_old = __atomic_load_n(gpurun_at, __ATOMIC_RELAXED); \
    __auto_type gpurun_new = (value); \
    while (!__atomic_compare_exchange_n(gpurun_at, &gpurun_old, \
                                        GPURUN_PICK(greater, gpurun_old, gpurun_new), true, \
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {} \
    gpurun_old; })
#define ATOMIC_ADD(place, value) __atomic_fetch_add(&(place), value, __ATOMIC_RELAXED)
#define ATOMIC_MIN(place, value) GPURUN_ATOMIC_PICK(false, place, value)
#define ATOMIC_MAX(place, value) GPURUN_ATOMIC_PICK(true, place, value)
#define ATOMIC_SWAP_IF(place, expected, value) __sync_val_compare_and_swap(&(place), expected, value)

GPURUN_INLINE int gpurun_dot_bytes(uint gpurun_a, uint gpurun_b, int gpurun_sum)
{
    return gpurun_sum + SIGNED_BYTE_OF_WORD(gpurun_a, 0u) * SIGNED_BYTE_OF_WORD(gpurun_b, 0u) +
           SIGNED_BYTE_OF_WORD(gpurun_a, 1u) * SIGNED_BYTE_OF_WORD(gpurun_b, 1u) +
           SIGNED_BYTE_OF_WORD(gpurun_a, 2u) * SIGNED_BYTE_OF_WORD(gpurun_b, 2u) +
           SIGNED_BYTE_OF_WORD(gpurun_a, 3u) * SIGNED_BYTE_OF_WORD(gpurun_b, 3u);
}
#define DOT_BYTES(a, b, sum) gpurun_dot_bytes(a, b, sum)

#define SUBGROUP_THREADS 1u
#define SUBGROUP_LANE 0u
#define SUBGROUP_INDEX ((LOCAL_Z * TO_UINT(GROUP_Y) + LOCAL_Y) * TO_UINT(GROUP_X) + LOCAL_X)
#define SUBGROUP_SUM(x) (x)
