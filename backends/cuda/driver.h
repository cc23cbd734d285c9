/* The part of the CUDA driver API that the plugin uses, so that it builds with no toolkit. */
#ifndef GPURUN_CUDA_DRIVER_H
#define GPURUN_CUDA_DRIVER_H

#include "common/plugin.h"

typedef int cu_result;
typedef uint64_t cu_address;
typedef struct cu_context cu_context;
typedef struct cu_stream cu_stream;
typedef struct cu_event cu_event;
typedef struct cu_module cu_module;
typedef struct cu_function cu_function;
typedef struct cu_graph cu_graph;
typedef struct cu_graph_exec cu_graph_exec;

enum {
    CU_SUCCESS = 0,
    CU_ERROR_INVALID_VALUE = 1,
    CU_ERROR_INVALID_PTX = 218,
};

enum {
    CU_DEVICE_MAX_THREADS = 1,
    CU_DEVICE_MAX_BLOCK_X = 2, /* then y and z */
    CU_DEVICE_MAX_GRID_X = 5,  /* then y and z */
    CU_DEVICE_MAX_SHARED = 8,
    CU_DEVICE_WARP_SIZE = 10,
    CU_DEVICE_CLOCK_KHZ = 13,
    CU_DEVICE_MULTIPROCESSORS = 16,
    CU_DEVICE_KERNEL_TIMEOUT = 17,
    CU_DEVICE_INTEGRATED = 18,
    CU_DEVICE_ECC = 32,
    CU_DEVICE_PCI_BUS = 33,
    CU_DEVICE_PCI_SLOT = 34,
    CU_DEVICE_L2_BYTES = 38,
    CU_DEVICE_UNIT_THREADS = 39,
    CU_DEVICE_PCI_DOMAIN = 50,
    CU_DEVICE_MAJOR = 75,
    CU_DEVICE_MINOR = 76,
    CU_DEVICE_UNIT_SHARED = 81,
    CU_DEVICE_MAX_SHARED_OPT_IN = 97,
    CU_DEVICE_CLUSTERS = 120,
    CU_DEVICE_TENSOR_MAPS = 127,
    CU_DEVICE_PCI_IDS = 139,
};

enum {
    CU_FUNCTION_MAX_THREADS = 0,
    CU_FUNCTION_SHARED_BYTES = 1,
    CU_FUNCTION_LOCAL_BYTES = 3,
    CU_FUNCTION_REGISTERS = 4,
    CU_FUNCTION_MAX_DYNAMIC_SHARED = 8,
    CU_FUNCTION_LARGE_CLUSTERS = 14,
};

enum {
    CU_CONTEXT_SPIN = 1,
    CU_STREAM_NON_BLOCKING = 1,
    CU_EVENT_BLOCKING = 1,
    CU_EVENT_UNTIMED = 2,
    CU_EVENT_AS_GRAPH_NODE = 1,
    CU_HOST_ALLOC_MAPPED = 2,
    CU_JIT_ERROR_LOG = 5,
    CU_JIT_ERROR_LOG_BYTES = 6,
    CU_CAPTURE_RELAXED = 2,
    CU_LAUNCH_CLUSTER = 4,
    CU_TENSOR_BYTE = 0,
    CU_TENSOR_F16 = 6,
    CU_TENSOR_F32 = 7,
    CU_TENSOR_L2_256_BYTES = 3,
};

typedef struct cu_launch_attribute {
    int id;
    _Alignas(8) uint32_t value[16];
} cu_launch_attribute;

typedef struct cu_launch_config {
    unsigned grid[3], block[3];
    unsigned shared_bytes;
    cu_stream *stream;
    const cu_launch_attribute *attributes;
    unsigned attribute_count;
} cu_launch_config;

/* driver.c has the exact symbol behind each. */
typedef struct cuda_driver {
    cu_result (*init)(unsigned flags);
    cu_result (*version)(int *version);
    cu_result (*error_text)(cu_result result, const char **text);

    cu_result (*device_count)(int *count);
    cu_result (*device_get)(int *device, int index);
    cu_result (*device_name)(char *name, int capacity, int device);
    cu_result (*device_uuid)(uint8_t *uuid, int device);
    cu_result (*device_memory)(size_t *bytes, int device);
    cu_result (*device_attribute)(int *value, int attribute, int device);
    cu_result (*context_set_flags)(int device, unsigned flags);
    cu_result (*context_retain)(cu_context **context, int device);
    cu_result (*context_release)(int device);
    cu_result (*context_set_current)(cu_context *context);
    cu_result (*context_synchronize)(void);

    cu_result (*alloc)(cu_address *address, size_t bytes);
    cu_result (*free)(cu_address address);
    cu_result (*host_alloc)(void **host, size_t bytes, unsigned flags);
    cu_result (*host_free)(void *host);
    cu_result (*host_address)(cu_address *address, void *host, unsigned flags);
    cu_result (*copy)(cu_address target, cu_address source, size_t bytes, cu_stream *stream);
    cu_result (*fill)(cu_address target, unsigned pattern, size_t words, cu_stream *stream);

    cu_result (*module_load)(cu_module **module, const void *image, unsigned option_count,
                             int *options, void **values);
    cu_result (*module_unload)(cu_module *module);
    cu_result (*module_variable)(cu_address *address, size_t *bytes, cu_module *module,
                                 const char *name);
    cu_result (*module_function)(cu_function **function, cu_module *module, const char *name);
    cu_result (*function_attribute)(int *value, int attribute, cu_function *function);
    cu_result (*function_set)(cu_function *function, int attribute, int value);
    cu_result (*launch)(cu_function *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        cu_stream *stream, void **params, void **extra);

    cu_result (*stream_create)(cu_stream **stream, unsigned flags);
    cu_result (*stream_destroy)(cu_stream *stream);
    cu_result (*stream_synchronize)(cu_stream *stream);
    cu_result (*stream_wait)(cu_stream *stream, cu_event *event, unsigned flags);
    cu_result (*event_create)(cu_event **event, unsigned flags);
    cu_result (*event_destroy)(cu_event *event);
    cu_result (*event_record)(cu_event *event, cu_stream *stream, unsigned flags);
    cu_result (*event_synchronize)(cu_event *event);
    cu_result (*event_elapsed)(float *milliseconds, cu_event *start, cu_event *end);

    cu_result (*capture_begin)(cu_stream *stream, int mode);
    cu_result (*capture_end)(cu_stream *stream, cu_graph **graph);
    cu_result (*graph_destroy)(cu_graph *graph);
    cu_result (*graph_instantiate)(cu_graph_exec **exec, cu_graph *graph, unsigned long long flags);
    cu_result (*graph_upload)(cu_graph_exec *exec, cu_stream *stream);
    cu_result (*graph_launch)(cu_graph_exec *exec, cu_stream *stream);
    cu_result (*graph_exec_destroy)(cu_graph_exec *exec);

    /* NULL in older drivers. */
    cu_result (*launch_with)(const cu_launch_config *config, cu_function *function, void **params,
                             void **extra);
    cu_result (*function_load)(cu_function *function);
    cu_result (*resident_groups)(int *groups, cu_function *function, int threads,
                                 size_t shared_bytes);
    cu_result (*function_param)(cu_function *function, size_t index, size_t *offset, size_t *bytes);
    cu_result (*tensor_map_encode)(void *map, int type, uint32_t rank, cu_address address,
                                   const uint64_t *extents, const uint64_t *strides,
                                   const uint32_t *box, const uint32_t *steps, int interleave,
                                   int swizzle, int l2_promotion, int fill);
} cuda_driver;

extern cuda_driver cu;

/* Loads and starts the driver, once. */
gpurun_status driver_start(gpurun_error *error);
/* The CUDA version that the driver supports, as 1000 * major + 10 * minor. */
int driver_cuda_version(void);
/* Such as "580.178.04 (CUDA 13.0)". */
void driver_describe(char *text, size_t capacity);

/* The status of a failed call, with a message that starts with `doing`. */
gpurun_status driver_failure(cu_result result, const char *doing, gpurun_error *error);

static inline gpurun_status driver_check(cu_result result, const char *doing, gpurun_error *error)
{
    return result == CU_SUCCESS ? GPURUN_OK : driver_failure(result, doing, error);
}

#endif
