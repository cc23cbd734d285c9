#include "standin.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CALL(...) standin_call(__func__, __VA_ARGS__)
#define MEMORY_BYTES ((size_t)1 << 30)

typedef struct object {
    int number;
} object;

standin_state standin;

__attribute__((constructor)) void standin_reset(void)
{
    standin = (standin_state){.devices = 1, .version = 13000, .architecture = 90};
}

static int scripted_result(const char *name)
{
    const char *rule = getenv("STANDIN_FAIL");
    const size_t length = strlen(name);
    if (rule && strncmp(rule, name, length) == 0 && rule[length] == '=')
        return (int)strtol(rule + length + 1, NULL, 10);
    const int due = standin.countdown && --standin.countdown == 0;
    return due || (standin.failing && strcmp(standin.failing, name) == 0) ? standin.result : 0;
}

int standin_call(const char *name, const char *format, ...)
{
    char details[256] = "";
    va_list args;
    va_start(args, format);
    if (format)
        vsnprintf(details, sizeof details, format, args);
    va_end(args);
    const size_t used = strlen(standin.calls);
    snprintf(standin.calls + used, sizeof standin.calls - used, format ? "%s(%s) " : "%s%s ", name,
             details);
    return scripted_result(name);
}

static int create(int result, object **made, int *counter)
{
    if (result)
        return result;
    *made = calloc(1, sizeof **made);
    if (*made && counter)
        (*made)->number = (*counter)++;
    standin.alive++;
    return 0;
}

static int destroy(int result, void *made)
{
    free(made);
    standin.alive--;
    return result;
}

/* Memory is the host's, so copies are real. */
static int allocate(int result, void **address, size_t bytes)
{
    if (result || bytes > MEMORY_BYTES)
        return result ? result : 2;
    *address = malloc(bytes);
    standin.alive++;
    return 0;
}

static int answer(int result, int *out, int value)
{
    *out = value;
    return result;
}

/* Real calls may have more arguments than are declared here: both supported ABIs allow that. */
#define API STANDIN_API int
#define NOTED(name)                                                                                \
    API name(void)                                                                                 \
    {                                                                                              \
        return CALL(NULL);                                                                         \
    }
#define CREATES(name, counter)                                                                     \
    API name(object **made)                                                                        \
    {                                                                                              \
        return create(CALL(NULL), made, counter);                                                  \
    }
#define DESTROYS(name)                                                                             \
    API name(void *made)                                                                           \
    {                                                                                              \
        return destroy(CALL(NULL), made);                                                          \
    }

NOTED(cuInit)
NOTED(cuCtxSetCurrent)
NOTED(cuCtxSynchronize)
NOTED(cuFuncLoad)
NOTED(cuGraphUpload)
CREATES(cuStreamCreate, &standin.streams)
CREATES(cuGraphInstantiateWithFlags, NULL)
DESTROYS(cuStreamDestroy_v2)
DESTROYS(cuEventDestroy_v2)
DESTROYS(cuModuleUnload)
DESTROYS(cuGraphDestroy)
DESTROYS(cuGraphExecDestroy)
DESTROYS(cuMemFree_v2)
DESTROYS(cuMemFreeHost)

/* Like the toolkit's stub, it has no text for 34. */
API cuGetErrorString(int result, const char **text)
{
    if (result != 34)
        *text = "scripted failure";
    return 0;
}

/* NVRTC calls it without looking whether it is there. */
API cuGetExportTable(void)
{
    return 801;
}

API cuDriverGetVersion(int *version)
{
    return answer(0, version, standin.version);
}

API cuDeviceGetCount(int *count)
{
    return answer(CALL(NULL), count, standin.devices);
}

API cuDeviceGet(int *device, int index)
{
    return answer(CALL(NULL), device, index);
}

API cuDeviceGetName(char *name, int capacity)
{
    snprintf(name, (size_t)capacity, "Stand-in GPU");
    return CALL(NULL);
}

API cuDeviceGetUuid_v2(uint8_t *uuid)
{
    for (uint8_t i = 0; i < 16; i++)
        uuid[i] = i;
    return 0;
}

API cuDeviceTotalMem_v2(size_t *bytes)
{
    *bytes = MEMORY_BYTES;
    return CALL(NULL);
}

API cuDeviceGetAttribute(int *value, int attribute)
{
    const int hopper = standin.architecture >= 90;
    /* clang-format off */
    const int values[128] = {
        [1] = 1024, 1024, 1024, 64, INT32_MAX, 65535, 65535, 49152, [10] = 32, [16] = 132,
        [33] = 0x3b, [39] = 2048, [75] = standin.architecture / 10, standin.architecture % 10,
        [97] = hopper ? 232448 : 65536, [120] = hopper, [127] = hopper,
    };
    /* clang-format on */
    return attribute < 128 ? answer(0, value, values[attribute]) : 1;
}

API cuDevicePrimaryCtxSetFlags_v2(int device, unsigned flags)
{
    return CALL("%d, %u", device, flags);
}

API cuDevicePrimaryCtxRetain(void **context)
{
    const int result = CALL(NULL);
    if (!result)
        *context = &standin;
    standin.alive += !result;
    return result;
}

API cuDevicePrimaryCtxRelease_v2(void)
{
    return destroy(CALL(NULL), NULL);
}

API cuMemAlloc_v2(void **address, size_t bytes)
{
    return allocate(CALL("%zu", bytes), address, bytes);
}

API cuMemHostAlloc(void **address, size_t bytes, unsigned flags)
{
    return allocate(CALL("%zu, %u", bytes, flags), address, bytes);
}

API cuMemHostGetDevicePointer_v2(void **address, void *host)
{
    *address = host;
    return CALL(NULL);
}

API cuMemcpyAsync(void *target, const void *source, size_t bytes, object *stream)
{
    if (!standin.capturing)
        memmove(target, source, bytes);
    return CALL("s%d", stream->number);
}

API cuMemsetD32Async(uint32_t *target, uint32_t pattern, size_t words, object *stream)
{
    for (size_t i = 0; !standin.capturing && i < words; i++)
        target[i] = pattern;
    return CALL("s%d", stream->number);
}

API cuModuleLoadDataEx(object **module, const char *image, unsigned count, const int *options,
                       void **values)
{
    const int result = CALL(NULL);
    snprintf(standin.image, sizeof standin.image, "%s", image);
    if (result == 218 && count == 2 && options[0] == 5)
        snprintf(values[0], (size_t)values[1], "line 7; error: scripted");
    return create(result, module, NULL);
}

API cuModuleGetFunction(object **function, object *module, const char *name)
{
    *function = module;
    return CALL("%s", name);
}

API cuModuleGetGlobal_v2(void **address, size_t *bytes, __attribute__((unused)) object *module,
                         const char *name)
{
    static float table[8];
    *address = table;
    *bytes = sizeof table;
    return strcmp(name, "table") == 0 ? CALL("%s", name) : 500;
}

API cuFuncGetAttribute(int *value, int attribute)
{
    const int values[9] = {[0] = 512, [1] = 1024, [4] = 40, [8] = 48128};
    return answer(CALL(NULL), value, values[attribute]);
}

API cuOccupancyMaxActiveBlocksPerMultiprocessor(int *groups,
                                                __attribute__((unused)) object *function,
                                                int threads, size_t shared_bytes)
{
    const int by_registers = 65536 / (40 * threads),
              by_shared = (int)(233472 / (1024 + shared_bytes));
    return answer(0, groups, by_registers < by_shared ? by_registers : by_shared);
}

API cuFuncSetAttribute(__attribute__((unused)) object *function, int attribute, int value)
{
    return CALL("%d, %d", attribute, value);
}

API cuFuncGetParamInfo(__attribute__((unused)) object *function, size_t index, size_t *offset,
                       size_t *bytes)
{
    *offset = 0;
    const char *sizes = getenv("STANDIN_PARAMS");
    if (sizes)
        *bytes = index < strlen(sizes) ? (size_t)(sizes[index] - '0') : 0;
    else
        *bytes = standin.params[index];
    return *bytes ? 0 : 1;
}

API cuLaunchKernel(__attribute__((unused)) object *function, unsigned grid_x, unsigned grid_y,
                   unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                   unsigned shared_bytes, object *stream, void **params)
{
    if (standin.params[0])
        memcpy(&standin.first_param, params[0], standin.params[0]);
    if (grid_x * grid_y * grid_z * block_x * block_y * block_z == 1 && !shared_bytes)
        return CALL("s%d", stream->number);
    return CALL("%ux%ux%u, %ux%ux%u, %u", grid_x, grid_y, grid_z, block_x, block_y, block_z,
                shared_bytes);
}

typedef struct launch_config {
    unsigned shape[7];
    object *stream;
    const unsigned *attribute; /* its id, padding, its value */
} launch_config;

API cuLaunchKernelEx(const launch_config *config)
{
    const unsigned *a = config->attribute;
    return CALL("%u groups, %u = %ux%ux%u", config->shape[0], a[0], a[2], a[3], a[4]);
}

API cuStreamSynchronize(object *stream)
{
    return CALL("s%d", stream->number);
}

API cuStreamWaitEvent(object *stream, object *event)
{
    return CALL("s%d, e%d", stream->number, event->number);
}

API cuEventCreate(object **event, unsigned flags)
{
    return create(CALL("e%d, %u", standin.events, flags), event, &standin.events);
}

API cuEventRecordWithFlags(object *event, object *stream, unsigned flags)
{
    return CALL("e%d, s%d%s", event->number, stream->number, flags ? ", node" : "");
}

API cuEventSynchronize(object *event)
{
    return CALL("e%d", event->number);
}

API cuEventElapsedTime(float *milliseconds, object *start, object *end)
{
    *milliseconds = 0.25F;
    return CALL("e%d, e%d", start->number, end->number);
}

API cuStreamBeginCapture_v2(void)
{
    const int result = CALL(NULL);
    standin.capturing = !result;
    return result;
}

API cuStreamEndCapture(__attribute__((unused)) object *stream, object **graph)
{
    standin.capturing = 0;
    return create(CALL(NULL), graph, NULL);
}

API cuGraphLaunch(__attribute__((unused)) object *graph, object *stream)
{
    return CALL("s%d", stream->number);
}

API cuTensorMapEncodeTiled(void *map, int type, unsigned rank,
                           __attribute__((unused)) void *address, const uint64_t *extents,
                           const uint64_t *strides, const unsigned *box,
                           __attribute__((unused)) const unsigned *steps, int interleave,
                           int swizzle)
{
    if ((uintptr_t)map % 64 || rank != 2 || interleave)
        return 1;
    memset(map, 0x5a, 128);
    return CALL("type %d, %zux%zu, stride %zu, box %ux%u, swizzle %d", type, extents[0], extents[1],
                strides[0], box[0], box[1], swizzle);
}
