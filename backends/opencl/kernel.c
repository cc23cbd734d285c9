/* Making kernels, and setting their arguments. */
#include "common/parameter.h"
#include "opencl/opencl.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static gpurun_status find_entry(cl_program program, const char *entry, cl_kernel *handle,
                                gpurun_error *error)
{
    cl_int code = CL_SUCCESS;
    *handle = cl.CreateKernel(program, entry, &code);
    if (code != CL_INVALID_KERNEL_NAME)
        return loader_check(code, "clCreateKernel", error);
    char names[1024] = "";
    cl.GetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, sizeof names - 1, names, NULL);
    return plugin_fail(error, GPURUN_INVALID, "the source has no kernel named '%s'%s%s", entry,
                       *names ? "; it has " : "", names);
}

/* A driver would take an 8-byte value for a buffer's handle, and crash. */
static gpurun_status check_kind(cl_kernel handle, uint32_t index, const gpurun_kernel_desc *desc,
                                gpurun_error *error)
{
    static const char *const kinds[] = {
        [GPURUN_ARG_BUFFER] = "a buffer",
        [GPURUN_ARG_VALUE] = "a value",
        [GPURUN_ARG_LOCAL] = "local memory",
    };
    cl_kernel_arg_address_qualifier space = 0;
    if (cl.GetKernelArgInfo(handle, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space,
                            NULL) != CL_SUCCESS)
        return GPURUN_OK; /* a program from the driver's cache may have lost this */
    const uint32_t kind = space == CL_KERNEL_ARG_ADDRESS_PRIVATE ? GPURUN_ARG_VALUE
                          : space == CL_KERNEL_ARG_ADDRESS_LOCAL ? GPURUN_ARG_LOCAL
                                                                 : GPURUN_ARG_BUFFER;
    if (kind == desc->args[index].kind)
        return GPURUN_OK;
    return plugin_fail(error, GPURUN_INVALID, "argument %" PRIu32 " of %s is %s, but %s was given",
                       index + 1, desc->entry, kinds[kind], kinds[desc->args[index].kind]);
}

static gpurun_status prepare_value(gpurun_kernel *kernel, uint32_t index, const char *entry,
                                   gpurun_error *error)
{
    binding *bound = &kernel->bindings[index];
    bound->value = calloc(1, bound->bytes);
    if (!bound->value)
        return plugin_no_host_memory(error);
    cl_int code = cl.SetKernelArg(kernel->handle, index, bound->bytes, bound->value);
    if (code == CL_INVALID_ARG_SIZE)
        return plugin_fail(error, GPURUN_INVALID,
                           "argument %" PRIu32 " of %s is not a value of %" PRIu32 " bytes",
                           index + 1, entry, bound->bytes);
    return loader_check(code, "clSetKernelArg", error);
}

static gpurun_status prepare_bindings(const gpurun_device *device, gpurun_kernel *kernel,
                                      const gpurun_kernel_desc *desc, gpurun_error *error)
{
    cl_uint count = 0;
    gpurun_status status = CL_CALL(error, GetKernelInfo, kernel->handle, CL_KERNEL_NUM_ARGS,
                                   sizeof count, &count, NULL);
    if (!status && count != desc->arg_count)
        return plugin_fail(error, GPURUN_INVALID,
                           "%s takes %" PRIu32 " arguments, but %" PRIu32 " were given",
                           desc->entry, count, desc->arg_count);
    if (!status)
        status = parameters_check(device, desc, kernel->handle, error);
    for (uint32_t i = 0; !status && i < count; i++) {
        kernel->bindings[i] = (binding){.kind = desc->args[i].kind, .bytes = desc->args[i].bytes};
        status = check_kind(kernel->handle, i, desc, error);
        if (!status && desc->args[i].kind == GPURUN_ARG_VALUE)
            status = prepare_value(kernel, i, desc->entry, error);
    }
    return status;
}

static void learn_spills(const device_facts *facts, gpurun_kernel *kernel)
{
    cl_device_id id = facts->id;
    enum { QUERY_SPILL_BYTES_INTEL = 0x4109 }; /* which Intel keeps apart from private memory */
    cl_ulong own = 0;
    cl_ulong spilled = 0;
    if (cl.GetKernelWorkGroupInfo(kernel->handle, id, CL_KERNEL_PRIVATE_MEM_SIZE, sizeof own, &own,
                                  NULL) != CL_SUCCESS)
        return;
    if (facts->tells_spills)
        cl.GetKernelWorkGroupInfo(kernel->handle, id, QUERY_SPILL_BYTES_INTEL, sizeof spilled,
                                  &spilled, NULL);
    kernel->info.known = GPURUN_KNOWS_PRIVATE_BYTES;
    kernel->info.private_bytes =
        own + spilled > UINT32_MAX ? UINT32_MAX : (uint32_t)(own + spilled);
}

static gpurun_status learn_limits(const gpurun_device *device, gpurun_kernel *kernel,
                                  const gpurun_kernel_desc *desc, gpurun_error *error)
{
    cl_device_id id = device->facts.id;
    size_t fixed[3] = {0};
    size_t threads = 0;
    cl_ulong shared = 0;
    cl.GetKernelWorkGroupInfo(kernel->handle, id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof fixed,
                              fixed, NULL);
    cl.GetKernelWorkGroupInfo(kernel->handle, id, CL_KERNEL_LOCAL_MEM_SIZE, sizeof shared, &shared,
                              NULL);
    /* NVIDIA says 256 of kernels that it launches with more. It refuses a launch that is too big.
     */
    if (!device->facts.nvidia)
        cl.GetKernelWorkGroupInfo(kernel->handle, id, CL_KERNEL_WORK_GROUP_SIZE, sizeof threads,
                                  &threads, NULL);
    kernel->info.max_group_threads = (uint32_t)threads;
    kernel->info.shared_bytes = shared > UINT32_MAX ? UINT32_MAX : (uint32_t)shared;

    learn_spills(&device->facts, kernel);

    const uint32_t *group = desc->group;
    if (fixed[0] && (fixed[0] != group[0] || fixed[1] != group[1] || fixed[2] != group[2]))
        return plugin_fail(error, GPURUN_INVALID,
                           "%s requires a group of %zux%zux%zu, not %" PRIu32 "x%" PRIu32
                           "x%" PRIu32,
                           desc->entry, fixed[0], fixed[1], fixed[2], group[0], group[1], group[2]);
    return GPURUN_OK;
}

/* NVIDIA can't describe a file that has a kernel without arguments, so there it is only tried. */
static gpurun_status build(const gpurun_device *device, const gpurun_kernel_desc *desc,
                           cl_program *program, gpurun_error *error)
{
    const bool tried = device->facts.nvidia && parameter_wanted(desc) && desc->arg_count;
    if (tried && compile_source(device, desc, NULL, true, program, error) == GPURUN_OK)
        return GPURUN_OK;
    if (*program)
        cl.ReleaseProgram(*program);
    *program = NULL;
    return compile_source(device, desc, NULL, !device->facts.nvidia, program, error);
}

gpurun_status opencl_kernel_create(gpurun_device *device, const gpurun_kernel_desc *desc,
                                   gpurun_kernel **made, gpurun_error *error)
{
    gpurun_status status = device ? plugin_check_kernel(desc, error) : plugin_null_handle(error);
    if (status)
        return status;
    gpurun_kernel *kernel = calloc(1, sizeof *kernel + desc->arg_count * sizeof(binding));
    if (!kernel)
        return plugin_no_host_memory(error);
    kernel->arg_count = desc->arg_count;

    cl_program program = NULL;
    status = build(device, desc, &program, error);
    if (!status)
        status = find_entry(program, desc->entry, &kernel->handle, error);
    if (!status)
        status = learn_limits(device, kernel, desc, error);
    if (!status)
        status = prepare_bindings(device, kernel, desc, error);
    if (program)
        cl.ReleaseProgram(program);
    if (status)
        opencl_kernel_destroy(device, kernel);
    else
        *made = kernel;
    return status;
}

gpurun_status opencl_kernel_info(gpurun_device *device, gpurun_kernel *kernel,
                                 gpurun_kernel_info *info, gpurun_error *error)
{
    if (!device || !kernel || !info)
        return plugin_null_handle(error);
    info->max_group_threads = kernel->info.max_group_threads;
    info->shared_bytes = kernel->info.shared_bytes;
    if (GPURUN_HAS(info, gpurun_kernel_info, private_bytes)) {
        info->known = kernel->info.known;
        info->private_bytes = kernel->info.private_bytes;
    }
    return GPURUN_OK;
}

void opencl_kernel_destroy(__attribute__((unused)) gpurun_device *device, gpurun_kernel *kernel)
{
    if (!kernel)
        return;
    for (uint32_t i = 0; i < kernel->arg_count; i++)
        free(kernel->bindings[i].value);
    if (kernel->handle)
        cl.ReleaseKernel(kernel->handle);
    free(kernel);
}

/* ---- Launching ---- */

static bool fits_signature(const gpurun_command *launch)
{
    const gpurun_kernel *kernel = launch->kernel;
    bool fits = launch->arg_count == kernel->arg_count;
    for (uint32_t i = 0; fits && i < launch->arg_count; i++) {
        const gpurun_arg *arg = &launch->args[i];
        fits = arg->kind == kernel->bindings[i].kind &&
               (arg->kind != GPURUN_ARG_VALUE || arg->bytes == kernel->bindings[i].bytes);
    }
    return fits;
}

gpurun_status kernel_check_launch(const gpurun_device *device, const gpurun_command *launch,
                                  gpurun_error *error)
{
    if (launch->cluster[0] || launch->cluster[1] || launch->cluster[2])
        return plugin_fail(error, GPURUN_UNSUPPORTED, "OpenCL has no clusters of groups");
    if (launch->shared_bytes)
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "OpenCL takes dynamic shared memory only as __local arguments");
    if (!fits_signature(launch))
        return plugin_fail(error, GPURUN_INVALID,
                           "the arguments are not those that the kernel was made for");

    const gpurun_kernel_info *info = &launch->kernel->info;
    const uint64_t threads = (uint64_t)launch->group[0] * launch->group[1] * launch->group[2];
    if (info->max_group_threads && threads > info->max_group_threads)
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "a group of %" PRIu64 " threads is over this kernel's limit of %" PRIu32,
                           threads, info->max_group_threads);
    /* PoCL would abort. */
    uint64_t shared = info->shared_bytes;
    for (uint32_t i = 0; i < launch->arg_count; i++)
        if (launch->args[i].kind == GPURUN_ARG_LOCAL)
            shared += launch->args[i].bytes;
    if (shared > device->facts.max_shared_bytes)
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "%" PRIu64 " bytes of local memory are over the limit of %" PRIu64,
                           shared, device->facts.max_shared_bytes);
    return GPURUN_OK;
}

static cl_int bind_value(cl_kernel handle, uint32_t index, binding *bound, const void *value)
{
    if (bound->is_set && memcmp(bound->value, value, bound->bytes) == 0)
        return CL_SUCCESS;
    memcpy(bound->value, value, bound->bytes);
    return cl.SetKernelArg(handle, index, bound->bytes, value);
}

static cl_int bind_memory(cl_kernel handle, uint32_t index, binding *bound, const view *part,
                          uint32_t local_bytes)
{
    const uint64_t identity = part ? part->serial : local_bytes;
    if (bound->is_set && bound->identity == identity)
        return CL_SUCCESS;
    bound->identity = identity;
    return part ? cl.SetKernelArg(handle, index, sizeof(cl_mem), (const void *)&part->memory)
                : cl.SetKernelArg(handle, index, local_bytes, NULL);
}

gpurun_status kernel_bind(const gpurun_command *launch, view *const *views, gpurun_error *error)
{
    gpurun_kernel *kernel = launch->kernel;
    for (uint32_t i = 0; i < launch->arg_count; i++) {
        const gpurun_arg *arg = &launch->args[i];
        binding *bound = &kernel->bindings[i];
        const cl_int code = arg->kind == GPURUN_ARG_VALUE
                                ? bind_value(kernel->handle, i, bound, arg->value)
                                : bind_memory(kernel->handle, i, bound, views[i], arg->bytes);
        bound->is_set = code == CL_SUCCESS;
        if (!bound->is_set)
            return loader_check(code, "clSetKernelArg", error);
    }
    return GPURUN_OK;
}
