/* wgpu translates SPIR-V as it does WGSL, and adds the same checks. */
#include "webgpu/objects.h"

#include "common/compiler.h"
#include "common/spirv_count.h"
#include "common/spirv_module.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { HEADER_WORDS = 5, DECORATION_NON_WRITABLE = 24, DECORATION_NON_READABLE = 25 };
enum { OP_COMPARE_EXCHANGE = 230, OP_LOOP_MERGE = 246, LOOP_UNROLL = 1 };

#define NAME_LINES                                                                                 \
    "#extension GL_GOOGLE_include_directive : enable\n"                                            \
    "#extension GL_GOOGLE_cpp_style_line_directive : require"

extern const char webgpu_prelude[];

static bool decorates(instruction at, uint32_t decoration)
{
    return (opcode_of(at) == OP_DECORATE && word_of(at, 2) == decoration) ||
           (opcode_of(at) == OP_MEMBER_DECORATE && word_of(at, 3) == decoration);
}

/* The variable says so, or each member of its block does. */
static bool is_read_only(const spirv_module *module, instruction variable)
{
    instruction block = node_at(module, node_at(module, variable, 1)->definition, 3)->definition;
    uint32_t members = 0;
    for (instruction at = module->first; at < module->end; at += length_of(at)) {
        if (!decorates(at, DECORATION_NON_WRITABLE))
            continue;
        if (word_of(at, 1) == word_of(variable, 2))
            return true;
        members += word_of(at, 1) == word_of(block, 1);
    }
    return members + 2 == length_of(block);
}

static bool is_buffer(instruction at)
{
    return opcode_of(at) == OP_VARIABLE &&
           (word_of(at, 3) == CLASS_UNIFORM || word_of(at, 3) == CLASS_STORAGE_BUFFER);
}

static bool binds_read_only(const spirv_module *module, uint32_t binding)
{
    for (instruction at = module->first; at < module->end; at += length_of(at))
        if (is_buffer(at) && node_at(module, at, 2)->binding == binding &&
            !is_read_only(module, at))
            return false;
    return true;
}

/* WebGPU has no write-only buffers, and wgpu wants "read-only" said of the variable. `out` has room
 * for twice the module. Returns its length in words. */
static uint32_t restate_access(const spirv_module *module, bool writable, uint32_t *out)
{
    uint32_t length = HEADER_WORDS;
    memcpy(out, module->first - HEADER_WORDS, HEADER_WORDS * sizeof *out);
    for (instruction at = module->first; at < module->end; at += length_of(at)) {
        if (decorates(at, DECORATION_NON_READABLE) || decorates(at, DECORATION_NON_WRITABLE))
            continue;
        memcpy(out + length, at, length_of(at) * sizeof *at);
        length += length_of(at);
        if (!writable && decorates(at, DECORATION_BINDING) &&
            binds_read_only(module, word_of(at, 3))) {
            out[length++] = 3U << 16 | OP_DECORATE;
            out[length++] = word_of(at, 1);
            out[length++] = DECORATION_NON_WRITABLE;
        }
    }
    return length;
}

/* Makes `kernel`'s pipeline from `original`'s code. */
static gpurun_status build(gpurun_device *device, const char *name, const gpurun_kernel *original,
                           gpurun_kernel *kernel, gpurun_error *error)
{
    const bool writable = kernel != original;
    uint32_t *code = malloc(2 * original->code_bytes);
    if (!code)
        return plugin_no_host_memory(error);
    WGPUShaderSourceSPIRV source = {.chain.sType = WGPUSType_ShaderSourceSPIRV, .code = code};
    WGPUComputeState stage = {.entryPoint = TEXT(original->entry)};
    spirv_module module;
    gpurun_status status = module_index(original->code, original->code_bytes, &module, error);
    if (!status) {
        for (kernel_binding *at = kernel->bindings; at < kernel->bindings + kernel->binding_count;
             at++)
            at->type = !writable && binds_read_only(&module, at->number)
                           ? WGPUBufferBindingType_ReadOnlyStorage
                           : WGPUBufferBindingType_Storage;
        source.codeSize = restate_access(&module, writable, code);
        status = kernel_create_module(device, &source.chain, name, &stage.module, error);
    }
    if (!status)
        status = kernel_create_pipeline(device, stage, kernel, error);
    RELEASE(ShaderModule, stage.module);
    free(module.nodes);
    free(code);
    return status;
}

static void list_arguments(const spirv_interface *shader, const gpurun_kernel_desc *desc,
                           gpurun_kernel *kernel)
{
    const uint32_t buffers = plugin_count_args(desc->args, desc->arg_count, GPURUN_ARG_BUFFER);
    uint64_t end = 0;
    for (uint32_t i = 0; i < desc->arg_count; i++) {
        if (desc->args[i].kind == GPURUN_ARG_BUFFER) {
            const uint32_t number = spirv_binding_of(shader, kernel->binding_count, buffers);
            kernel->bindings[kernel->binding_count++] =
                (kernel_binding){.number = number, .arg = i};
        } else {
            kernel->value_offsets[i] = (uint32_t)spirv_value_offset(end, desc->args[i].bytes);
            end = kernel->value_offsets[i] + desc->args[i].bytes;
        }
    }
    kernel->value_bytes = kernel->immediate_bytes = (uint32_t)round_up(end, 4);
    kernel->shared_bytes = (uint32_t)shader->shared_bytes;
}

/* Whether such an instruction is there, with all those bits in its fourth word. */
static bool has_instruction(const gpurun_kernel_desc *desc, uint32_t opcode, uint32_t bits)
{
    const uint32_t *code = desc->code;
    for (instruction at = code + HEADER_WORDS; at < code + desc->code_bytes / sizeof *code;
         at += length_of(at))
        if (opcode_of(at) == opcode && (word_of(at, 3) & bits) == bits)
            return true;
    return false;
}

static gpurun_status check_support(const gpurun_device *device, const spirv_interface *shader,
                                   const gpurun_kernel_desc *desc, gpurun_error *error)
{
    /* wgpu 29 mistranslates it, and may then abort. */
    if (has_instruction(desc, OP_COMPARE_EXCHANGE, 0))
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "wgpu takes an atomic compare-and-swap only in WGSL");
    if (shader->uniform_bytes)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "webgpu takes a uniform buffer only in WGSL");
    if (shader->setting_count)
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "webgpu sets no specialization constants: use WGSL's overrides");
    if (plugin_count_args(desc->args, desc->arg_count, GPURUN_ARG_BUFFER) > MAX_BINDINGS)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "a kernel may have %d buffers", MAX_BINDINGS);
    if (shader->shared_bytes > device->limits.maxComputeWorkgroupStorageSize)
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "the kernel needs %" PRIu64
                           " bytes of shared memory, and the device allows %u",
                           shader->shared_bytes, device->limits.maxComputeWorkgroupStorageSize);
    for (uint32_t i = 0; i < shader->capability_count; i++) {
        if (shader->capabilities[i] == SPIRV_FLOAT64)
            return plugin_fail(error, GPURUN_UNSUPPORTED, "WebGPU has no 64-bit floats");
        if (shader->capabilities[i] == SPIRV_FLOAT16 &&
            !wgpuDeviceHasFeature(device->handle, WGPUFeatureName_ShaderF16))
            return plugin_fail(error, GPURUN_UNSUPPORTED, "the device has no 16-bit floats");
    }
    return GPURUN_OK;
}

/* WGSL can't ask for a loop to be unrolled, so its authors write such loops out, and so do we. Left
 * to the driver, with wgpu's counter in each, a GEMM tile is ten times the instructions. */
static gpurun_status keep_unrolled(const gpurun_kernel_desc *desc, gpurun_kernel *kernel,
                                   gpurun_error *error)
{
    static const char *const argv[] = {
        "spirv-opt",
        "--eliminate-local-multi-store",
        "--loop-unroll",
        "--ccp",
        "--simplify-instructions",
        "--eliminate-dead-branches",
        "--merge-blocks",
        "--eliminate-dead-code-aggressive",
        COMPILER_INPUT,
        "-o",
        COMPILER_OUTPUT,
        NULL,
    };
    const compiler_job job = {argv, "spirv-tools", desc->code, "rolled.spv", "unrolled.spv"};
    compiler_output output = {0};
    const gpurun_status status = has_instruction(desc, OP_LOOP_MERGE, LOOP_UNROLL)
                                     ? compiler_run_binary(&job, desc->code_bytes, &output, error)
                                     : GPURUN_OK;
    if (status)
        return status;
    kernel->code_bytes = output.data ? output.bytes : desc->code_bytes;
    kernel->code = malloc(kernel->code_bytes);
    if (kernel->code)
        memcpy(kernel->code, output.data ? output.data : desc->code, kernel->code_bytes);
    compiler_release(&output);
    return kernel->code ? GPURUN_OK : plugin_no_host_memory(error);
}

static gpurun_status from_module(gpurun_device *device, const gpurun_kernel_desc *desc,
                                 gpurun_kernel *kernel, gpurun_error *error)
{
    spirv_interface shader;
    gpurun_status status = spirv_reflect(desc, &shader, error);
    if (!status)
        status = spirv_check_arguments(&shader, desc, error);
    if (!status)
        status = check_support(device, &shader, desc, error);
    if (status)
        return status;
    list_arguments(&shader, desc, kernel);
    kernel->entry = strdup(shader.entry);
    status = kernel->entry ? keep_unrolled(desc, kernel, error) : plugin_no_host_memory(error);
    const char *name = desc->source_name ? desc->source_name : desc->entry;
    return status ? status : build(device, name, kernel, kernel, error);
}

gpurun_status kernel_from_spirv(gpurun_device *device, const gpurun_kernel_desc *desc,
                                gpurun_kernel *kernel, gpurun_error *error)
{
    return spirv_build(from_module, device, desc, kernel, error);
}

gpurun_status kernel_from_portable(gpurun_device *device, const gpurun_kernel_desc *desc,
                                   gpurun_kernel *kernel, gpurun_error *error)
{
    const char *head = wgpuDeviceHasFeature(device->handle, FEATURE_SUBGROUPS) ? NAME_LINES
                           "\n#define GPURUN_SUBGROUP_SUM"
                                                                               : NAME_LINES;
    char *source = compiler_join(head, webgpu_prelude, desc, NULL);
    if (!source)
        return plugin_no_host_memory(error);
    compiler_output output;
    gpurun_status status = compiler_run_glsl(desc, source, "vulkan1.1", NULL, &output, error);
    free(source);
    if (status)
        return status;
    gpurun_kernel_desc compiled = *desc;
    compiled.code = output.data;
    compiled.code_bytes = output.bytes;
    compiled.constant_count = 0;
    status = kernel_from_spirv(device, &compiled, kernel, error);
    compiler_release(&output);
    return status;
}

gpurun_status kernel_make_writable(gpurun_device *device, gpurun_kernel *kernel,
                                   gpurun_error *error)
{
    if (kernel->writable)
        return GPURUN_OK;
    gpurun_kernel *twin = malloc(sizeof *twin);
    if (!twin)
        return plugin_no_host_memory(error);
    *twin = *kernel;
    twin->pipeline = NULL;
    twin->group_count = 0;
    twin->code = NULL;
    twin->entry = NULL;
    const gpurun_status status = build(device, kernel->entry, kernel, twin, error);
    if (status)
        webgpu_kernel_destroy(device, twin);
    else
        kernel->writable = twin;
    return status;
}
