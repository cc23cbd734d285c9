/* Reads from a SPIR-V module what is needed to call it. Drivers trust what they are given, so a
 * mismatch or a broken structure has to be found here. This is no validator: the instructions
 * inside functions are not checked. */
#ifndef GPURUN_COMMON_SPIRV_H
#define GPURUN_COMMON_SPIRV_H

#include "common/plugin.h"

enum { SPIRV_MAX_BINDINGS = 64, SPIRV_MAX_SETTINGS = 64, SPIRV_MAX_CAPABILITIES = 64 };

/* Capabilities, by their numbers in the specification. */
enum {
    SPIRV_FLOAT16 = 9,
    SPIRV_FLOAT64 = 10,
    SPIRV_INT64 = 11,
    SPIRV_INT64_ATOMICS = 12,
    SPIRV_INT16 = 22,
    SPIRV_INT8 = 39,
    SPIRV_STORAGE_16 = 4433,
    SPIRV_STORAGE_8 = 4448,
    SPIRV_MEMORY_MODEL = 5345,
    SPIRV_BUFFER_ADDRESSES = 5347,
    SPIRV_BFLOAT16_MATRIX = 5118,
    SPIRV_MATRIX_NV = 5357,
    SPIRV_MATRIX_TENSORS = 5433,
    SPIRV_DOT_PRODUCT = 6019,
    SPIRV_MATRIX = 6022,
    SPIRV_ATOMIC_FLOAT_ADD = 6033,
};

/* A value for a specialization constant, in the low bytes of `bits`. */
typedef struct spirv_setting {
    uint32_t id;
    uint32_t bytes;
    uint64_t bits;
} spirv_setting;

typedef struct spirv_interface {
    const char *entry; /* points into the code */
    uint32_t version;  /* 0x00010300 is 1.3 */
    uint32_t capabilities[SPIRV_MAX_CAPABILITIES];
    uint32_t capability_count;
    uint32_t bindings[SPIRV_MAX_BINDINGS]; /* of the buffers, ascending */
    bool is_uniform[SPIRV_MAX_BINDINGS];   /* of each of those */
    uint32_t binding_count;
    bool has_image;         /* or a sampler, for which it is refused */
    uint64_t uniform_bytes; /* of the largest such block */
    uint64_t push_bytes;
    uint64_t shared_bytes; /* with `settings` applied */
    spirv_setting settings[SPIRV_MAX_SETTINGS];
    uint32_t setting_count;
} spirv_interface;

/* The settings give the module the constants and the group shape of `desc`. */
gpurun_status spirv_reflect(const gpurun_kernel_desc *desc, spirv_interface *interface,
                            gpurun_error *error);

/* The nth buffer is binding n, which allows for buffers that the shader doesn't use. A shader that
 * numbers its bindings otherwise takes one buffer for each, in ascending order. */
static inline uint32_t spirv_binding_of(const spirv_interface *interface, uint32_t nth,
                                        uint32_t buffer_count)
{
    return buffer_count == interface->binding_count ? interface->bindings[nth] : nth;
}

bool spirv_binds_uniform(const spirv_interface *interface, uint32_t binding);
/* A copy of the module with the bindings of all descriptor sets in set 0, in the same order; or
 * NULL if they are there already. The caller frees it. */
gpurun_status spirv_join_sets(const gpurun_kernel_desc *desc, uint32_t **code, gpurun_error *error);

/* Where in the push constants a value goes, after values that reach to `end`. */
static inline uint64_t spirv_value_offset(uint64_t end, uint32_t bytes)
{
    const uint64_t alignment = UINT64_C(1) << __builtin_ctz(bytes | 16);
    return (end + alignment - 1) / alignment * alignment;
}

/* Returns the length of the push constants, and writes them unless `packed` is NULL. */
uint64_t spirv_pack_values(const gpurun_arg *args, uint32_t count, char *packed);
/* Whether there are as many buffers and bytes of values as the shader takes. */
gpurun_status spirv_check_arguments(const spirv_interface *interface,
                                    const gpurun_kernel_desc *desc, gpurun_error *error);

#endif
