/* Empty kernels and pinned copies on bare OpenCL. */
#include "bare.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <semaphore.h>

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 64 };

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem on_device, pinned;
static void *host;
static sem_t done;

static void check(cl_int code, const char *call)
{
    if (code != CL_SUCCESS)
        bare_fail("%s: OpenCL error %d", call, code);
}

#define CHECK(call) check(call, #call)

static cl_device_id choose_device(int index)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_device_id devices[MAX_DEVICES];
    cl_uint platform_count = 0;
    cl_uint count = 0;
    CHECK(clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count));
    for (cl_uint i = 0; i < platform_count && i < MAX_PLATFORMS; i++) {
        const cl_uint room = MAX_DEVICES - count;
        cl_uint found = 0;
        if (!clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, room, devices + count, &found))
            count += found < room ? found : room;
    }
    for (cl_uint i = 0; index < 0 && i < count; i++) {
        cl_device_type type = 0;
        CHECK(clGetDeviceInfo(devices[i], CL_DEVICE_TYPE, sizeof type, &type, NULL));
        if (type & CL_DEVICE_TYPE_GPU)
            return devices[i];
    }
    const cl_uint chosen = index < 0 ? 0 : (cl_uint)index;
    if (chosen >= count)
        bare_fail("no OpenCL device %u: there are %u", chosen, count);
    return devices[chosen];
}

static const char *open_device(int index)
{
    static char name[256];
    const char *source = "__kernel void empty(void) {}";
    cl_int code = CL_SUCCESS;
    device = choose_device(index);
    CHECK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    check(code, "clCreateContext");
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &code);
    check(code, "clCreateProgramWithSource");
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    kernel = clCreateKernel(program, "empty", &code);
    check(code, "clCreateKernel");
    clReleaseProgram(program);
    sem_init(&done, 0, 0);
    return name;
}

static void prepare_copy(size_t bytes)
{
    cl_int code = CL_SUCCESS;
    on_device = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    check(code, "clCreateBuffer");
    pinned = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes, NULL, &code);
    check(code, "clCreateBuffer");
    host = clEnqueueMapBuffer(queue, pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, NULL,
                              NULL, &code);
    check(code, "clEnqueueMapBuffer");
    bare_fill(host, bytes);
    CHECK(clEnqueueWriteBuffer(queue, on_device, CL_TRUE, 0, bytes, host, 0, NULL, NULL));
}

static bool prepare(const bare_case *c)
{
    if (c->work == BARE_ARITHMETIC)
        return false;
    if (c->replay)
        return false;
    cl_int code = CL_SUCCESS;
    queue = clCreateCommandQueue(
        context, device, c->independent ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0, &code);
    if (code == CL_INVALID_QUEUE_PROPERTIES)
        return false;
    check(code, "clCreateCommandQueue");
    if (c->bytes)
        prepare_copy(c->bytes);
    return true;
}

static void CL_CALLBACK wake(__attribute__((unused)) cl_event event,
                             __attribute__((unused)) cl_int outcome, void *semaphore)
{
    sem_post(semaphore);
}

static void sleep_until_done(void)
{
    cl_event end = NULL;
    CHECK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &end));
    CHECK(clFlush(queue));
    CHECK(clSetEventCallback(end, CL_COMPLETE, wake, &done));
    while (sem_wait(&done) != 0)
        continue;
    clReleaseEvent(end);
}

static void run(const bare_case *c)
{
    const size_t one = 1;
    if (c->work == BARE_UPLOAD)
        CHECK(clEnqueueWriteBuffer(queue, on_device, CL_FALSE, 0, c->bytes, host, 0, NULL, NULL));
    else if (c->work == BARE_DOWNLOAD)
        CHECK(clEnqueueReadBuffer(queue, on_device, CL_FALSE, 0, c->bytes, host, 0, NULL, NULL));
    else
        for (size_t i = 0; i < c->batch; i++)
            CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL));
    if (c->block)
        sleep_until_done();
    else
        CHECK(clFinish(queue));
}

static void release(const bare_case *c)
{
    if (c->bytes) {
        CHECK(clEnqueueUnmapMemObject(queue, pinned, host, 0, NULL, NULL));
        CHECK(clFinish(queue));
        clReleaseMemObject(pinned);
        clReleaseMemObject(on_device);
    }
    clReleaseCommandQueue(queue);
}

static void close_device(void)
{
    clReleaseKernel(kernel);
    clReleaseContext(context);
}

int main(int argc, char **argv)
{
    const bare_api api = {"opencl", open_device, prepare, run, release, close_device};
    return bare_main(&api, argc, argv);
}
