#include "vulkan/feature_set.h"

#include "common/spirv.h"

#include <stdio.h>
#include <string.h>

enum {
    STORAGE_16,
    VARIABLE_POINTERS,
    STORAGE_8,
    FLOAT16_INT8,
    SCALAR_LAYOUT,
    MEMORY_MODEL,
    SUBGROUP_TYPES,
    ATOMIC_INT64,
    TIMELINE,
    SUBGROUP_CONTROL,
    MAINTENANCE_4,
    DOT_PRODUCT,
    ATOMIC_FLOAT,
    MATRIX,
    MATRIX_2,
    BFLOAT16,
    STATISTICS,
    BLOCK_COUNT
};
_Static_assert((int)BLOCK_COUNT <= (int)MAX_FEATURE_BLOCKS, "feature_set is too small");

/* Structure types that Debian 12's headers lack. */
enum {
    TYPE_BFLOAT16_FEATURES = 1000141000,
    TYPE_MATRIX_FEATURES = 1000506000,
    TYPE_MATRIX_SHAPE = 1000506001,
    TYPE_MATRIX_2_FEATURES = 1000593000,
};

#define TYPE(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name
#define NEVER_CORE UINT32_MAX

static const struct {
    VkStructureType type;
    uint32_t core_since;
    const char *extension;
} sources[BLOCK_COUNT] = {
    [STORAGE_16] = {TYPE(16BIT_STORAGE_FEATURES), VK_API_VERSION_1_1, ""},
    [VARIABLE_POINTERS] = {TYPE(VARIABLE_POINTERS_FEATURES), VK_API_VERSION_1_1, ""},
    [STORAGE_8] = {TYPE(8BIT_STORAGE_FEATURES), VK_API_VERSION_1_2, "VK_KHR_8bit_storage"},
    [FLOAT16_INT8] = {TYPE(SHADER_FLOAT16_INT8_FEATURES), VK_API_VERSION_1_2,
                      "VK_KHR_shader_float16_int8"},
    [SCALAR_LAYOUT] = {TYPE(SCALAR_BLOCK_LAYOUT_FEATURES), VK_API_VERSION_1_2,
                       "VK_EXT_scalar_block_layout"},
    [MEMORY_MODEL] = {TYPE(VULKAN_MEMORY_MODEL_FEATURES), VK_API_VERSION_1_2,
                      "VK_KHR_vulkan_memory_model"},
    [SUBGROUP_TYPES] = {TYPE(SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES), VK_API_VERSION_1_2,
                        "VK_KHR_shader_subgroup_extended_types"},
    [ATOMIC_INT64] = {TYPE(SHADER_ATOMIC_INT64_FEATURES), VK_API_VERSION_1_2,
                      "VK_KHR_shader_atomic_int64"},
    [TIMELINE] = {TYPE(TIMELINE_SEMAPHORE_FEATURES), VK_API_VERSION_1_2, ""},
    [SUBGROUP_CONTROL] = {TYPE(SUBGROUP_SIZE_CONTROL_FEATURES), VK_API_VERSION_1_3,
                          "VK_EXT_subgroup_size_control"},
    [MAINTENANCE_4] = {TYPE(MAINTENANCE_4_FEATURES), VK_API_VERSION_1_3, "VK_KHR_maintenance4"},
    [DOT_PRODUCT] = {TYPE(SHADER_INTEGER_DOT_PRODUCT_FEATURES), VK_API_VERSION_1_3,
                     "VK_KHR_shader_integer_dot_product"},
    [ATOMIC_FLOAT] = {TYPE(SHADER_ATOMIC_FLOAT_FEATURES_EXT), NEVER_CORE,
                      "VK_EXT_shader_atomic_float"},
    [MATRIX] = {(VkStructureType)TYPE_MATRIX_FEATURES, NEVER_CORE, "VK_KHR_cooperative_matrix"},
    [MATRIX_2] = {(VkStructureType)TYPE_MATRIX_2_FEATURES, NEVER_CORE, "VK_NV_cooperative_matrix2"},
    [BFLOAT16] = {(VkStructureType)TYPE_BFLOAT16_FEATURES, NEVER_CORE, "VK_KHR_shader_bfloat16"},
    [STATISTICS] = {TYPE(PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR), NEVER_CORE,
                    "VK_KHR_pipeline_executable_properties"},
};

/* Places in a block's flags. */
enum { INT8 = 1, FULL_SUBGROUPS = 1, MATRIX_ROBUST_ACCESS = 1, TENSOR_ADDRESSING = 5 };
enum { BFLOAT16_MATRICES = 2 };

void features_query(const adapter *gpu, feature_set *features)
{
    *features = (feature_set){.chain.sType = TYPE(FEATURES_2)};
    for (size_t i = 0; i < BLOCK_COUNT; i++) {
        if (gpu->version < sources[i].core_since) {
            if (!adapter_has_extension(gpu, sources[i].extension))
                continue;
            features->extensions[features->extension_count++] = sources[i].extension;
        }
        features->blocks[i].type = sources[i].type;
        features->blocks[i].next = features->chain.pNext;
        features->chain.pNext = &features->blocks[i];
    }
    /* A device that offers this one must have it enabled. */
    if (adapter_has_extension(gpu, "VK_KHR_portability_subset"))
        features->extensions[features->extension_count++] = "VK_KHR_portability_subset";

    gpu->instance->GetPhysicalDeviceFeatures2(gpu->handle, &features->chain);
    const VkPhysicalDeviceFeatures all = features->chain.features;
    features->chain.features = (VkPhysicalDeviceFeatures){.shaderFloat64 = all.shaderFloat64,
                                                          .shaderInt64 = all.shaderInt64,
                                                          .shaderInt16 = all.shaderInt16};
    features->blocks[MATRIX].flags[MATRIX_ROBUST_ACCESS] = VK_FALSE;
}

const char *features_missing(const feature_set *features, uint32_t capability)
{
    const VkPhysicalDeviceFeatures *core = &features->chain.features;
    const feature_block *blocks = features->blocks;
    const struct {
        uint32_t capability;
        VkBool32 present;
        const char *name;
    } needs[] = {
        {SPIRV_FLOAT16, blocks[FLOAT16_INT8].flags[0], "shaderFloat16"},
        {SPIRV_FLOAT64, core->shaderFloat64, "shaderFloat64"},
        {SPIRV_INT64, core->shaderInt64, "shaderInt64"},
        {SPIRV_INT64_ATOMICS, blocks[ATOMIC_INT64].flags[0], "shaderBufferInt64Atomics"},
        {SPIRV_INT16, core->shaderInt16, "shaderInt16"},
        {SPIRV_INT8, blocks[FLOAT16_INT8].flags[INT8], "shaderInt8"},
        {SPIRV_STORAGE_16, blocks[STORAGE_16].flags[0], "storageBuffer16BitAccess"},
        {SPIRV_STORAGE_8, blocks[STORAGE_8].flags[0], "storageBuffer8BitAccess"},
        {SPIRV_MEMORY_MODEL, blocks[MEMORY_MODEL].flags[0], "vulkanMemoryModel"},
        {SPIRV_ATOMIC_FLOAT_ADD, blocks[ATOMIC_FLOAT].flags[1], "shaderBufferFloat32AtomicAdd"},
        {SPIRV_DOT_PRODUCT, blocks[DOT_PRODUCT].flags[0], "shaderIntegerDotProduct"},
        {SPIRV_MATRIX, blocks[MATRIX].flags[0], "VK_KHR_cooperative_matrix"},
        {SPIRV_MATRIX_TENSORS, blocks[MATRIX_2].flags[TENSOR_ADDRESSING],
         "VK_NV_cooperative_matrix2"},
        {SPIRV_BFLOAT16_MATRIX, blocks[BFLOAT16].flags[BFLOAT16_MATRICES],
         "VK_KHR_shader_bfloat16"},
        {SPIRV_MATRIX_NV, VK_FALSE, "VK_NV_cooperative_matrix"},
        {SPIRV_BUFFER_ADDRESSES, VK_FALSE, "bufferDeviceAddress"},
    };
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (needs[i].capability == capability && !needs[i].present)
            return needs[i].name;
    return NULL;
}

bool features_control_subgroups(const adapter *gpu, const feature_set *features, uint32_t width)
{
    const VkBool32 *flags = features->blocks[SUBGROUP_CONTROL].flags;
    return flags[0] && flags[FULL_SUBGROUPS] &&
           (gpu->subgroup_control.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
           width >= gpu->subgroup_control.minSubgroupSize &&
           width <= gpu->subgroup_control.maxSubgroupSize;
}

bool features_have_statistics(const feature_set *features)
{
    return features->blocks[STATISTICS].flags[0];
}

bool features_keep_statistics(const adapter *gpu, const feature_set *features)
{
    /* It may cost NVIDIA's driver its cache, which `startup` times. */
    return features_have_statistics(features) &&
           gpu->driver.driverID != VK_DRIVER_ID_NVIDIA_PROPRIETARY;
}

bool features_sum_subgroups(const adapter *gpu)
{
    return (gpu->subgroup.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
           (gpu->subgroup.supportedOperations & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT);
}

/* ---- Cooperative matrices ---- */

/* VkCooperativeMatrixPropertiesKHR. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): Vulkan fixes the layout */
typedef struct matrix_shape {
    VkStructureType type;
    void *next;
    uint32_t m, n, k;
    uint32_t a_type, b_type, c_type, result_type;
    VkBool32 saturates;
    uint32_t scope;
} matrix_shape;

enum { SCOPE_SUBGROUP = 3, MAX_SHAPES = 128 };

/* What stands before the shape in its feature's name. NULL if it is none of gpurun's types. */
static const char *type_prefix(const feature_set *features, const matrix_shape *shape)
{
    enum { F16 = 0, F32 = 1, I8 = 3, I32 = 5, BF16 = 1000141000 };
    static const struct {
        uint32_t factor, sum, capability;
        const char *prefix;
    } types[] = {
        {F16, F32, SPIRV_FLOAT16, ""},
        {BF16, F32, SPIRV_BFLOAT16_MATRIX, "bf16:"},
        {I8, I32, SPIRV_INT8, "i8:"},
    };
    const bool plain = shape->a_type == shape->b_type && shape->c_type == shape->result_type &&
                       !shape->saturates && shape->scope == SCOPE_SUBGROUP;
    for (size_t i = 0; plain && i < COUNT_OF(types); i++)
        if (shape->a_type == types[i].factor && shape->c_type == types[i].sum &&
            !features_missing(features, types[i].capability))
            return types[i].prefix;
    return NULL;
}

/* Mesa lists matrices on all of Intel's GPUs, and does them with ordinary instructions where there
 * are no XMX units: before Xe2, on DG1 and on every integrated one but Arrow Lake H. */
static bool emulates_matrices(const adapter *gpu)
{
    const uint32_t id = gpu->properties.deviceID;
    const bool before_xe2 = gpu->subgroup_control.minSubgroupSize == 8;
    const bool dg1 = id >> 4 == 0x490;
    const bool arrow_lake_h = id == 0x7d51 || id == 0x7dd1;
    return gpu->driver.driverID == VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA && before_xe2 &&
           (dg1 || (adapter_is_unified(gpu) && !arrow_lake_h));
}

static void put_shapes(const adapter *gpu, const feature_set *features, FILE *out)
{
    typedef VkResult(VKAPI_PTR * list_function)(VkPhysicalDevice, uint32_t *, matrix_shape *);
    list_function list = (list_function)gpu->instance->GetInstanceProcAddr(
        gpu->instance->handle, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
    matrix_shape shapes[MAX_SHAPES];
    uint32_t count = MAX_SHAPES;
    for (size_t i = 0; i < MAX_SHAPES; i++)
        shapes[i] = (matrix_shape){.type = (VkStructureType)TYPE_MATRIX_SHAPE};
    if (!list || list(gpu->handle, &count, shapes) < 0)
        return;
    fputs(" coopmat", out);
    for (const matrix_shape *shape = shapes; shape < shapes + count; shape++) {
        const char *prefix = type_prefix(features, shape);
        for (uint32_t width = 4; width <= 128 && prefix; width *= 2)
            if (width == gpu->subgroup.subgroupSize ||
                features_control_subgroups(gpu, features, width))
                fprintf(out, " coopmat:%s%ux%ux%u/%u", prefix, shape->m, shape->n, shape->k, width);
    }
}

void features_describe(const adapter *gpu, const feature_set *features,
                       const gpurun_properties *properties)
{
    char text[1024] = "";
    FILE *out = fmemopen(text, sizeof text - 1, "w");
    if (!out)
        return;
    if (!features_missing(features, SPIRV_FLOAT64))
        fputs(" f64", out);
    if (!features_missing(features, SPIRV_FLOAT16))
        fputs(" f16", out);
    if (!features_missing(features, SPIRV_DOT_PRODUCT))
        fputs(" int_dot", out);
    if (features_sum_subgroups(gpu))
        fputs(" subgroup_sum", out);
    if (!features_missing(features, SPIRV_MATRIX) && !emulates_matrices(gpu))
        put_shapes(gpu, features, out);
    fclose(out);
    plugin_set(properties, "features", "%s", text + strspn(text, " "));
}
