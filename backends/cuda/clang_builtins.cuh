/* The everyday part of CUDA C, for clang with no toolkit. Transcendental functions are left out:
 * their accurate versions are in the toolkit's libdevice. */
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))

#include <__clang_cuda_builtin_vars.h>
#include <stddef.h>

typedef unsigned short ushort;
typedef unsigned uint;

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define M_PI 3.14159265358979323846

#define GPURUN_BUILTIN static __device__ __forceinline__

#define GPURUN_VECTORS(name, T)                                                                    \
    struct __align__(2 * sizeof(T)) name##2 { T x, y; };                                           \
    struct name##3 { T x, y, z; };                                                                 \
    struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };                \
    GPURUN_BUILTIN name##2 make_##name##2(T x, T y) { return {x, y}; }                             \
    GPURUN_BUILTIN name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                     \
    GPURUN_BUILTIN name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
GPURUN_VECTORS(uchar, unsigned char)
GPURUN_VECTORS(int, int)
GPURUN_VECTORS(uint, unsigned)
GPURUN_VECTORS(float, float)
GPURUN_VECTORS(double, double)

#define GPURUN_ROUNDED_EXACTLY(T, f)                                                               \
    GPURUN_BUILTIN T fabs##f(T x) { return __builtin_fabs##f(x); }                                 \
    GPURUN_BUILTIN T sqrt##f(T x) { return __builtin_sqrt##f(x); }                                 \
    GPURUN_BUILTIN T floor##f(T x) { return __builtin_floor##f(x); }                               \
    GPURUN_BUILTIN T ceil##f(T x) { return __builtin_ceil##f(x); }                                 \
    GPURUN_BUILTIN T trunc##f(T x) { return __builtin_trunc##f(x); }                               \
    GPURUN_BUILTIN T rint##f(T x) { return __builtin_rint##f(x); }                                 \
    GPURUN_BUILTIN T fmin##f(T x, T y) { return __builtin_fmin##f(x, y); }                         \
    GPURUN_BUILTIN T fmax##f(T x, T y) { return __builtin_fmax##f(x, y); }                         \
    GPURUN_BUILTIN T fma##f(T x, T y, T z) { return __builtin_fma##f(x, y, z); }                   \
    GPURUN_BUILTIN T min(T x, T y) { return fmin##f(x, y); }                                       \
    GPURUN_BUILTIN T max(T x, T y) { return fmax##f(x, y); }                                       \
    GPURUN_BUILTIN T abs(T x) { return fabs##f(x); }
GPURUN_ROUNDED_EXACTLY(float, f)
GPURUN_ROUNDED_EXACTLY(double, )
GPURUN_BUILTIN float fabs(float x) { return fabsf(x); }
GPURUN_BUILTIN float sqrt(float x) { return sqrtf(x); }
GPURUN_BUILTIN float floor(float x) { return floorf(x); }
GPURUN_BUILTIN float ceil(float x) { return ceilf(x); }
GPURUN_BUILTIN float fma(float x, float y, float z) { return fmaf(x, y, z); }
GPURUN_BUILTIN float rsqrtf(float x) { return 1.0F / sqrtf(x); }

#define GPURUN_ORDERED(R, A, B)                                                                    \
    GPURUN_BUILTIN R min(A x, B y) { return (R)x < (R)y ? (R)x : (R)y; }                           \
    GPURUN_BUILTIN R max(A x, B y) { return (R)x > (R)y ? (R)x : (R)y; }
GPURUN_ORDERED(int, int, int)
GPURUN_ORDERED(unsigned, unsigned, unsigned)
GPURUN_ORDERED(unsigned, int, unsigned)
GPURUN_ORDERED(unsigned, unsigned, int)
GPURUN_ORDERED(long, long, long)
GPURUN_ORDERED(unsigned long, unsigned long, unsigned long)
GPURUN_BUILTIN int abs(int x) { return x < 0 ? -x : x; }

GPURUN_BUILTIN int __popc(unsigned x) { return __builtin_popcount(x); }
GPURUN_BUILTIN int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
GPURUN_BUILTIN unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
GPURUN_BUILTIN float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
GPURUN_BUILTIN float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
template <class T> GPURUN_BUILTIN T __ldg(const T *address) { return *address; }

GPURUN_BUILTIN void __threadfence() { __nvvm_membar_gl(); }
GPURUN_BUILTIN void __threadfence_block() { __nvvm_membar_cta(); }
GPURUN_BUILTIN void __syncwarp(unsigned mask = ~0U) { __nvvm_bar_warp_sync(mask); }
GPURUN_BUILTIN unsigned __ballot_sync(unsigned mask, int vote)
{
    return __nvvm_vote_ballot_sync(mask, vote);
}

/* The last operand of PTX's shfl holds the segment's mask, and the lane that bounds the source. */
#define GPURUN_SHUFFLE(name, mode, bound)                                                          \
    template <class T> GPURUN_BUILTIN T name(unsigned mask, T value, int lane, int width = 32)     \
    {                                                                                              \
        int words[(sizeof(T) + 3) / 4] = {};                                                       \
        __builtin_memcpy(words, &value, sizeof value);                                             \
        for (int &word : words)                                                                    \
            word = __nvvm_shfl_sync_##mode##_i32(mask, word, lane, (32 - width) << 8 | bound);     \
        __builtin_memcpy(&value, words, sizeof value);                                             \
        return value;                                                                              \
    }
GPURUN_SHUFFLE(__shfl_sync, idx, 31)
GPURUN_SHUFFLE(__shfl_up_sync, up, 0)
GPURUN_SHUFFLE(__shfl_down_sync, down, 31)
GPURUN_SHUFFLE(__shfl_xor_sync, bfly, 31)

#define GPURUN_ATOMIC(name, T, builtin)                                                            \
    GPURUN_BUILTIN T name(T *address, T value) { return builtin(address, value, __ATOMIC_RELAXED); }
#define GPURUN_INTEGER_ATOMICS(T)                                                                  \
    GPURUN_ATOMIC(atomicAdd, T, __atomic_fetch_add)                                                \
    GPURUN_ATOMIC(atomicSub, T, __atomic_fetch_sub)                                                \
    GPURUN_ATOMIC(atomicMin, T, __atomic_fetch_min)                                                \
    GPURUN_ATOMIC(atomicMax, T, __atomic_fetch_max)                                                \
    GPURUN_ATOMIC(atomicAnd, T, __atomic_fetch_and)                                                \
    GPURUN_ATOMIC(atomicOr, T, __atomic_fetch_or)                                                  \
    GPURUN_ATOMIC(atomicXor, T, __atomic_fetch_xor)                                                \
    GPURUN_ATOMIC(atomicExch, T, __atomic_exchange_n)                                              \
    GPURUN_BUILTIN T atomicCAS(T *address, T expected, T value)                                    \
    {                                                                                              \
        __atomic_compare_exchange_n(address, &expected, value, false, __ATOMIC_RELAXED,            \
                                    __ATOMIC_RELAXED);                                             \
        return expected;                                                                           \
    }
GPURUN_INTEGER_ATOMICS(int)
GPURUN_INTEGER_ATOMICS(unsigned)
GPURUN_INTEGER_ATOMICS(unsigned long long)
GPURUN_BUILTIN float atomicAdd(float *address, float value)
{
    return __nvvm_atom_add_gen_f(address, value);
}
#if __CUDA_ARCH__ >= 600
GPURUN_BUILTIN double atomicAdd(double *address, double value)
{
    return __nvvm_atom_add_gen_d(address, value);
}
#endif
