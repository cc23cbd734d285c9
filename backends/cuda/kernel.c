/* Loading kernels, from PTX or from source. */
#include "objects.h"

#include <stdlib.h>
#include <string.h>

static gpurun_status load_module(const gpurun_kernel_desc *desc, const void *image,
                                 cu_module **module, gpurun_error *error)
{
    char log[2048] = "";
    int options[] = {CU_JIT_ERROR_LOG, CU_JIT_ERROR_LOG_BYTES};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes numbers in pointers' places */
    void *values[] = {log, (void *)sizeof log};
    const cu_result result = cu.module_load(module, image, COUNT_OF(options), options, values);
    if (result == CU_SUCCESS)
        return GPURUN_OK;
    *module = NULL;
    const char *name = desc->source_name ? desc->source_name : desc->entry;
    if (result == CU_ERROR_INVALID_PTX && log[0])
        return plugin_fail(error, GPURUN_COMPILE, "%s: %.*s", name, (int)sizeof log, log);
    return driver_failure(result, name, error);
}

/* The driver reads as many arguments as the kernel declares, whatever it is given. Their number
 * comes from the PTX: asking the driver for one too many counts as an error in compute-sanitizer.
 */
static gpurun_status check_signature(const gpurun_kernel_desc *desc, uint32_t count,
                                     const gpurun_kernel *kernel, gpurun_error *error)
{
    if (count != desc->arg_count)
        return plugin_fail(error, GPURUN_INVALID, "%s takes %u arguments, but is given %u",
                           desc->entry, count, desc->arg_count);
    for (uint32_t i = 0; cu.function_param && i < count; i++) {
        size_t offset = 0, bytes = 0;
        const cu_result result = cu.function_param(kernel->function, i, &offset, &bytes);
        if (result != CU_SUCCESS)
            return driver_failure(result, desc->entry, error);
        if (bytes != kernel->arg_bytes[i])
            return plugin_fail(error, GPURUN_INVALID,
                               "argument %u of %s has %zu bytes, but is given %s of %u", i + 1,
                               desc->entry, bytes,
                               desc->args[i].kind == GPURUN_ARG_BUFFER ? "an address" : "a value",
                               kernel->arg_bytes[i]);
    }
    return GPURUN_OK;
}

static gpurun_status check_header(const gpurun_kernel_desc *desc, ptx_header header,
                                  const gpurun_kernel *kernel, gpurun_error *error)
{
    const uint32_t *fixed = header.group;
    if (!fixed[0] || memcmp(fixed, desc->group, sizeof desc->group) == 0)
        return check_signature(desc, header.param_count, kernel, error);
    return plugin_fail(error, GPURUN_INVALID, "%s needs groups of %ux%ux%u, not %ux%ux%u",
                       desc->entry, fixed[0], fixed[1], fixed[2], desc->group[0], desc->group[1],
                       desc->group[2]);
}

static cu_result find_function(gpurun_kernel *kernel, const char *symbol)
{
    const struct {
        int attribute;
        uint32_t *value;
    } facts[] = {
        {CU_FUNCTION_MAX_THREADS, &kernel->info.max_group_threads},
        {CU_FUNCTION_SHARED_BYTES, &kernel->info.shared_bytes},
        {CU_FUNCTION_LOCAL_BYTES, &kernel->info.private_bytes},
        {CU_FUNCTION_REGISTERS, &kernel->info.registers},
        {CU_FUNCTION_MAX_DYNAMIC_SHARED, &kernel->dynamic_shared_bytes},
    };
    cu_result result = cu.module_function(&kernel->function, kernel->module, symbol);
    if (!result && cu.function_load) /* or the first launch would */
        result = cu.function_load(kernel->function);
    for (size_t i = 0; !result && i < COUNT_OF(facts); i++) {
        int value = 0;
        result = cu.function_attribute(&value, facts[i].attribute, kernel->function);
        *facts[i].value = (uint32_t)value;
    }
    return result;
}

static gpurun_status set_variable(gpurun_device *device, const gpurun_kernel *kernel,
                                  const gpurun_variable *variable, gpurun_error *error)
{
    gpurun_buffer memory = {0};
    size_t bytes = 0;
    if (cu.module_variable(&memory.address, &bytes, kernel->module, variable->name))
        return plugin_fail(error, GPURUN_INVALID, "the code has no variable named '%s'",
                           variable->name);
    if (variable->bytes > bytes)
        return plugin_fail(error, GPURUN_INVALID, "%s has %zu bytes, but is given %zu",
                           variable->name, bytes, (size_t)variable->bytes);
    return cuda_upload(device, &(gpurun_span){&memory, 0, variable->bytes}, variable->data, error);
}

static gpurun_status build(gpurun_device *device, const gpurun_kernel_desc *desc,
                           gpurun_kernel *kernel, gpurun_error *error)
{
    compiled code = {0};
    const char *ptx = desc->code;
    char *symbol = NULL;
    gpurun_status status = GPURUN_OK;
    if (strncmp(desc->format, "ptx", 3) != 0) {
        status = compile_source(&device->compile, desc, NULL, &code, error);
        ptx = code.ptx;
    } else if (strncmp(ptx, "\xef\xbb\xbf", 3) == 0) {
        ptx += 3;
    }
    if (status == GPURUN_OK)
        status = load_module(desc, code.cubin ? code.cubin : ptx, &kernel->module, error);
    if (status == GPURUN_OK)
        status = ptx_find_entry(ptx, code.entry ? code.entry : desc->entry, &symbol, error);
    if (status == GPURUN_OK)
        status = driver_check(find_function(kernel, symbol), desc->entry, error);
    const ptx_header header = status == GPURUN_OK ? ptx_header_of(ptx, symbol) : (ptx_header){0};
    if (status == GPURUN_OK)
        status = parameters_check(&device->compile, desc, symbol, header, error);
    if (status == GPURUN_OK)
        status = check_header(desc, header, kernel, error);
    const uint32_t variables = desc->flags & GPURUN_KERNEL_VARIABLES ? desc->variable_count : 0;
    for (uint32_t i = 0; status == GPURUN_OK && i < variables; i++)
        status = set_variable(device, kernel, &desc->variables[i], error);
    free(symbol);
    compiled_release(&code);
    return status;
}

static gpurun_status check_request(const gpurun_kernel_desc *desc, gpurun_error *error)
{
    if (strcmp(desc->format, "ptx") != 0 && strncmp(desc->format, "ptx:", 4) != 0 &&
        strcmp(desc->format, "cuda-c") != 0 && strcmp(desc->format, "portable") != 0)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "CUDA takes no kernels of format '%s'",
                           desc->format);
    for (uint32_t i = 0; i < desc->arg_count; i++)
        if (desc->args[i].kind == GPURUN_ARG_LOCAL)
            return plugin_fail(error, GPURUN_UNSUPPORTED,
                               "CUDA has no local-memory arguments: use dynamic shared memory");
    return GPURUN_OK;
}

gpurun_status cuda_kernel_create(gpurun_device *device, const gpurun_kernel_desc *desc,
                                 gpurun_kernel **kernel, gpurun_error *error)
{
    if (!cuda_enter(device) || !kernel)
        return plugin_null_handle(error);
    gpurun_status status = plugin_check_kernel_with(desc, GPURUN_KERNEL_VARIABLES, error);
    if (status == GPURUN_OK)
        status = check_request(desc, error);
    if (status != GPURUN_OK)
        return status;
    gpurun_kernel *made = calloc(1, sizeof *made + desc->arg_count * sizeof *made->arg_bytes);
    if (!made)
        return plugin_no_host_memory(error);
    made->arg_count = desc->arg_count;
    for (uint32_t i = 0; i < desc->arg_count; i++)
        made->arg_bytes[i] = arg_bytes(&desc->args[i]);
    status = build(device, desc, made, error);
    if (status == GPURUN_OK)
        *kernel = made;
    else
        cuda_kernel_destroy(device, made);
    return status;
}

/* The driver counts no group whose shared memory the kernel has not been allowed. */
static void find_occupancy(gpurun_device *device, gpurun_kernel *kernel, gpurun_kernel_info *info)
{
    char text[1];
    gpurun_error ignored = {text, sizeof text};
    int groups = 0, most = 0;
    if (!info->launch_threads || !cu.resident_groups || !cuda_enter(device) ||
        kernel_allow_shared(device, kernel, info->launch_shared_bytes, &ignored) ||
        cu.resident_groups(&groups, kernel->function, (int)info->launch_threads,
                           info->launch_shared_bytes) ||
        cu.device_attribute(&most, CU_DEVICE_UNIT_THREADS, device->ordinal))
        return;
    /* A warp that is partly empty takes a whole one's place. */
    info->resident_threads = (uint32_t)groups * ((info->launch_threads + 31) / 32 * 32);
    info->max_resident_threads = (uint32_t)most;
}

gpurun_status cuda_kernel_info(gpurun_device *device, gpurun_kernel *kernel,
                               gpurun_kernel_info *info, gpurun_error *error)
{
    if (!device || !kernel || !info)
        return plugin_null_handle(error);
    info->max_group_threads = kernel->info.max_group_threads;
    info->shared_bytes = kernel->info.shared_bytes;
    info->registers = kernel->info.registers;
    if (GPURUN_HAS(info, gpurun_kernel_info, private_bytes)) {
        info->known = GPURUN_KNOWS_PRIVATE_BYTES;
        info->private_bytes = kernel->info.private_bytes;
    }
    if (GPURUN_HAS(info, gpurun_kernel_info, max_resident_threads))
        find_occupancy(device, kernel, info);
    return GPURUN_OK;
}

void cuda_kernel_destroy(gpurun_device *device, gpurun_kernel *kernel)
{
    if (kernel && kernel->module && cuda_enter(device))
        cu.module_unload(kernel->module);
    free(kernel);
}
