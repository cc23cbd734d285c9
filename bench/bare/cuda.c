/* Empty kernels, pinned copies and a timed loop on the bare CUDA driver API. It declares the calls
 * itself, so that it builds wherever gpurun does. */
#include "bare.h"

#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

typedef void *handle;

#define DRIVER_CALLS(X)                                                                            \
    X(cuInit, unsigned)                                                                            \
    X(cuDeviceGet, int *, int)                                                                     \
    X(cuDeviceGetName, char *, int, int)                                                           \
    X(cuDevicePrimaryCtxSetFlags_v2, int, unsigned)                                                \
    X(cuDevicePrimaryCtxRetain, handle *, int)                                                     \
    X(cuDevicePrimaryCtxRelease_v2, int)                                                           \
    X(cuCtxSetCurrent, handle)                                                                     \
    X(cuModuleLoadData, handle *, const void *)                                                    \
    X(cuModuleGetFunction, handle *, handle, const char *)                                         \
    X(cuLaunchKernel, handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,          \
      unsigned, handle, void **, void **)                                                          \
    X(cuStreamCreate, handle *, unsigned)                                                          \
    X(cuStreamSynchronize, handle)                                                                 \
    X(cuEventCreate, handle *, unsigned)                                                           \
    X(cuEventRecord, handle, handle)                                                               \
    X(cuEventSynchronize, handle)                                                                  \
    X(cuGraphCreate, handle *, unsigned)                                                           \
    X(cuGraphAddKernelNode, handle *, handle, const handle *, size_t, const void *)                \
    X(cuGraphInstantiateWithFlags, handle *, handle, unsigned long long)                           \
    X(cuGraphUpload, handle, handle)                                                               \
    X(cuGraphLaunch, handle, handle)                                                               \
    X(cuGraphDestroy, handle)                                                                      \
    X(cuGraphExecDestroy, handle)                                                                  \
    X(cuMemAlloc_v2, uint64_t *, size_t)                                                           \
    X(cuMemFree_v2, uint64_t)                                                                      \
    X(cuMemHostAlloc, void **, size_t, unsigned)                                                   \
    X(cuMemFreeHost, void *)                                                                       \
    X(cuMemcpyAsync, uint64_t, uint64_t, size_t, handle)

#define DECLARE(name, ...) static int (*name)(__VA_ARGS__);
DRIVER_CALLS(DECLARE)

#define CHECK(call) check(call, #call)

enum { CONTEXT_SPIN = 1, STREAM_NON_BLOCKING = 1, EVENT_BLOCKING_UNTIMED = 3, CHAINS = 4 };

static const char kernels[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
                              ".global .f32 sink;\n"
                              ".visible .entry empty() { ret; }\n"
                              ".visible .entry chain(.param .u32 steps) {\n"
                              "  .reg .u32 left; .reg .f32 x; .reg .pred more;\n"
                              "  ld.param.u32 left, [steps]; cvt.rn.f32.u32 x, left;\n"
                              "again: fma.rn.f32 x, x, 0.5, 1.0; sub.u32 left, left, 1;\n"
                              "  setp.ne.u32 more, left, 0; @more bra again;\n"
                              "  st.global.f32 [sink], x; ret; }\n";

static int device;
static handle kernel, chain, stream, sleeper, replay;
static uint64_t on_device;
static void *pinned;

static void check(int result, const char *call)
{
    if (result)
        bare_fail("%s: CUDA error %d", call, result);
}

static void load_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        bare_fail("%s", dlerror());
#define ENTRY(name, ...) {#name, (void **)&(name)},
    const struct {
        const char *name;
        void **pointer;
    } calls[] = {DRIVER_CALLS(ENTRY)};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        *calls[i].pointer = dlsym(library, calls[i].name);
        if (!*calls[i].pointer)
            bare_fail("the driver lacks %s", calls[i].name);
    }
}

static const char *open_device(int index)
{
    static char name[256];
    handle context, module;
    load_driver();
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, index < 0 ? 0 : index));
    CHECK(cuDeviceGetName(name, sizeof name, device));
    CHECK(cuDevicePrimaryCtxSetFlags_v2(device, CONTEXT_SPIN));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, kernels));
    CHECK(cuModuleGetFunction(&chain, module, "chain"));
    CHECK(cuModuleGetFunction(&kernel, module, "empty"));
    CHECK(cuStreamCreate(&stream, STREAM_NON_BLOCKING));
    CHECK(cuEventCreate(&sleeper, EVENT_BLOCKING_UNTIMED));
    return name;
}

static void record(const bare_case *c)
{
    const struct {
        handle kernel;
        unsigned grid[3], block[3], shared_bytes;
        void **params, **extra;
    } launch = {kernel, {1, 1, 1}, {1, 1, 1}, 0, NULL, NULL};
    /* Independent kernels run faster in a few chains than with no edges at all. */
    const size_t chains = c->independent ? CHAINS : 1;
    handle graph, last[CHAINS] = {0};
    CHECK(cuGraphCreate(&graph, 0));
    for (size_t i = 0; i < c->batch; i++) {
        handle before = last[i % chains];
        CHECK(cuGraphAddKernelNode(&last[i % chains], graph, &before, before != NULL, &launch));
    }
    CHECK(cuGraphInstantiateWithFlags(&replay, graph, 0));
    CHECK(cuGraphUpload(replay, stream));
    CHECK(cuGraphDestroy(graph));
}

static bool prepare(const bare_case *c)
{
    if (bare_copies(c)) {
        CHECK(cuMemAlloc_v2(&on_device, c->bytes));
        CHECK(cuMemHostAlloc(&pinned, c->bytes, 0));
        bare_fill(pinned, c->bytes);
        CHECK(cuMemcpyAsync(on_device, (uintptr_t)pinned, c->bytes, stream));
    } else if (c->replay) {
        record(c);
    }
    CHECK(cuStreamSynchronize(stream));
    return true;
}

static void run(const bare_case *c)
{
    if (c->work == BARE_UPLOAD)
        CHECK(cuMemcpyAsync(on_device, (uintptr_t)pinned, c->bytes, stream));
    else if (c->work == BARE_DOWNLOAD)
        CHECK(cuMemcpyAsync((uintptr_t)pinned, on_device, c->bytes, stream));
    else if (c->work == BARE_ARITHMETIC)
        CHECK(cuLaunchKernel(chain, 1, 1, 1, 1, 1, 1, 0, stream,
                             (void *[]){&(uint32_t){(uint32_t)c->batch}}, NULL));
    else if (c->replay)
        CHECK(cuGraphLaunch(replay, stream));
    else
        for (size_t i = 0; i < c->batch; i++)
            CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));

    if (c->block) {
        CHECK(cuEventRecord(sleeper, stream));
        CHECK(cuEventSynchronize(sleeper));
    } else {
        CHECK(cuStreamSynchronize(stream));
    }
}

static void release(const bare_case *c)
{
    if (bare_copies(c)) {
        CHECK(cuMemFree_v2(on_device));
        CHECK(cuMemFreeHost(pinned));
    } else if (c->replay) {
        CHECK(cuGraphExecDestroy(replay));
    }
}

static void close_device(void)
{
    CHECK(cuDevicePrimaryCtxRelease_v2(device));
}

int main(int argc, char **argv)
{
    static const bare_api api = {"cuda", open_device, prepare, run, release, close_device};
    return bare_main(&api, argc, argv);
}
