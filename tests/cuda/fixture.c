#include "fixture.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { CAPACITY = 128 };

static char message[4096];
static struct {
    char key[32], value[128];
} properties[CAPACITY];
static gpurun_buffer *buffers[CAPACITY];
static gpurun_kernel *kernels[CAPACITY];
static gpurun_batch *batches[CAPACITY];
static gpurun_call *calls[CAPACITY];
static size_t buffer_count, kernel_count, batch_count, call_count;

const gpurun_backend *cuda;
gpurun_device *gpu;
gpurun_error error = {message, sizeof message};

void fixture_expect(gpurun_status got, gpurun_status status, const char *part, const char *file,
                    int line)
{
    if (got != status || !strstr(message, part))
        fail_msg("%s:%d: status %d, not %d with \"%s\": %s", file, line, got, status, part,
                 message);
    message[0] = '\0';
}

void fixture_load(void)
{
    static const gpurun_host host = {sizeof host, GPURUN_ABI_VERSION, NULL};
    char path[PATH_MAX];
    const char *folder = getenv("GPURUN_BUILD");
    snprintf(path, sizeof path, "%s/libgpurun-cuda.so", folder ? folder : ".");
    void *plugin = dlopen(path, RTLD_NOW);
    if (!plugin) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    const gpurun_backend *(*entry)(const gpurun_host *) = NULL;
    *(void **)&entry = dlsym(plugin, "gpurun_backend_v1");
    cuda = entry(&host);
}

static size_t slot_of(const char *key)
{
    size_t i = 0;
    while (i < CAPACITY - 1 && properties[i].key[0] && strcmp(properties[i].key, key) != 0)
        i++;
    return i;
}

static void set_property(__attribute__((unused)) void *context, const char *key, const char *value)
{
    const size_t i = slot_of(key);
    snprintf(properties[i].key, sizeof properties[i].key, "%s", key);
    snprintf(properties[i].value, sizeof properties[i].value, "%s", value);
}

static void ignore_property(__attribute__((unused)) void *context,
                            __attribute__((unused)) const char *key,
                            __attribute__((unused)) const char *value)
{
}

const gpurun_properties fixture_properties = {NULL, set_property};

static const gpurun_properties *add_device(void *count)
{
    static const gpurun_properties ignored = {NULL, ignore_property};
    return (*(int *)count)++ ? &ignored : &fixture_properties;
}

gpurun_status fixture_enumerate(void)
{
    int count = 0;
    memset(properties, 0, sizeof properties);
    return cuda->enumerate(&(gpurun_device_list){&count, add_device}, &error);
}

const char *fixture_property(const char *key)
{
    const size_t i = slot_of(key);
    return properties[i].key[0] ? properties[i].value : NULL;
}

gpurun_status fixture_open(const char *name, const char *value)
{
    const gpurun_pair option = {name, value};
    const gpurun_device_desc desc = {
        .size = sizeof desc, .option_count = name != NULL, .options = &option};
    return cuda->open(&desc, &fixture_properties, &gpu, &error);
}

void fixture_close(void)
{
    const gpurun_blas *blas = cuda->extension(gpu, GPURUN_EXT_BLAS);
    while (batch_count)
        cuda->batch_destroy(gpu, batches[--batch_count]);
    while (call_count)
        blas->call_destroy(gpu, calls[--call_count]);
    while (kernel_count)
        cuda->kernel_destroy(gpu, kernels[--kernel_count]);
    while (buffer_count)
        cuda->free(gpu, buffers[--buffer_count]);
    cuda->close(gpu);
    gpu = NULL;
}

gpurun_span fixture_buffer(uint64_t bytes, uint32_t memory, void **host)
{
    const gpurun_buffer_desc desc = {.size = sizeof desc, .bytes = bytes, .memory = memory};
    void *unused = NULL;
    assert_true(buffer_count < CAPACITY);
    assert_ok(cuda->alloc(gpu, &desc, &buffers[buffer_count], host ? host : &unused, &error));
    return (gpurun_span){buffers[buffer_count++], 0, bytes};
}

gpurun_status fixture_kernel(const char *format, const char *code, const char *entry,
                             gpurun_command *launch)
{
    static const gpurun_pair constant = {"FACTOR", "3"};
    const gpurun_kernel_desc desc = {
        .size = sizeof desc,
        .format = format,
        .code = code,
        .code_bytes = strlen(code),
        .entry = entry,
        .source_name = "user.cu",
        .constants = &constant,
        .constant_count = 1,
        .arg_count = launch->arg_count,
        .args = launch->args,
        .group = {launch->group[0], launch->group[1], launch->group[2]},
    };
    assert_true(kernel_count < CAPACITY);
    const gpurun_status status = cuda->kernel_create(gpu, &desc, &launch->kernel, &error);
    if (status == GPURUN_OK)
        kernels[kernel_count++] = launch->kernel;
    return status;
}

gpurun_status fixture_batch(gpurun_command *commands, uint32_t count, uint32_t mode, uint32_t flags,
                            uint32_t repeat, gpurun_batch **batch)
{
    for (uint32_t i = 0; i < count; i++)
        commands[i].size = sizeof *commands;
    const gpurun_batch_desc desc = {sizeof desc, flags, commands, count, repeat, mode, 0};
    assert_true(batch_count < CAPACITY);
    const gpurun_status status = cuda->batch_create(gpu, &desc, batch, &error);
    if (status == GPURUN_OK)
        batches[batch_count++] = *batch;
    return status;
}

void fixture_run(gpurun_batch *batch)
{
    assert_ok(cuda->dispatch(gpu, batch, GPURUN_WAIT_SPIN, &error));
    assert_ok(cuda->sync(gpu, GPURUN_WAIT_SPIN, &error));
}

gpurun_status fixture_call(uint32_t routine, uint64_t m, uint64_t n, uint64_t k, gpurun_call **call)
{
    const gpurun_blas *blas = cuda->extension(gpu, GPURUN_EXT_BLAS);
    const gpurun_blas_desc desc = {sizeof desc, routine, m, n, k};
    assert_true(call_count < CAPACITY);
    const gpurun_status status = blas->call_create(gpu, &desc, &fixture_properties, call, &error);
    if (status == GPURUN_OK)
        calls[call_count++] = *call;
    return status;
}

gpurun_command fixture_launch(const gpurun_arg *args, uint32_t count)
{
    return (gpurun_command){.kind = GPURUN_COMMAND_LAUNCH,
                            .args = args,
                            .arg_count = count,
                            .groups = {1, 1, 1},
                            .group = {1, 1, 1}};
}
