/* A user's WGSL. Whatever is added goes after the text, so that its lines keep their numbers. */
#include "webgpu/objects.h"

#include "common/parameter.h"
#include "webgpu/wgsl.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPELLING(at) (at)->length, (at)->text
#define TEXT_BETWEEN(first, end) (int)((end)->text - (first)->text), (first)->text

enum { MAX_OVERRIDES = 64, UNIFORM_ALIGNMENT = 256 };

typedef struct translation {
    gpurun_device *device;
    const gpurun_kernel_desc *desc;
    gpurun_kernel *kernel;
    gpurun_error *error;
    const char *path;
    char *text; /* the user's, and a constant for each define that is no override */
    wgsl_file file;
    wgsl_declaration *entry;
    WGPUConstantEntry overrides[MAX_OVERRIDES];
    char override_ids[MAX_OVERRIDES][12];
    size_t override_count;
    uint32_t arg_count; /* that the user's code takes */
    bool uniforms_are_buffers;
    /* How many of each kind the code has taken so far. */
    uint32_t taken[GPURUN_ARG_VALUE + 1];
} translation;

#define fail_at(in, at, status, format, ...)                                                       \
    plugin_fail((in)->error, status, "%s:%u: " format, (in)->path, (at)->line, __VA_ARGS__)

static wgsl_token token_of(const char *name)
{
    return (wgsl_token){.text = name, .length = (int)strlen(name)};
}

/* ---- Defines ---- */

static bool parse_override(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    if (end != text)
        return isfinite(*value) && (!*end || (strchr("fhiu", *end) && !end[1]));
    *value = strcmp(text, "true") == 0;
    return *value != 0 || strcmp(text, "false") == 0;
}

static gpurun_status add_override(translation *in, const wgsl_declaration *declared,
                                  const gpurun_pair *define)
{
    if (in->override_count == MAX_OVERRIDES)
        return plugin_fail(in->error, GPURUN_UNSUPPORTED, "at most %d overrides can be set",
                           MAX_OVERRIDES);
    char *number = in->override_ids[in->override_count];
    WGPUConstantEntry *entry = &in->overrides[in->override_count++];
    /* One that has an id doesn't answer to its name. */
    token id = wgsl_attribute(declared->attributes, "id");
    uint32_t value;
    if (id && wgsl_number(&in->file, id, &value))
        snprintf(number, sizeof in->override_ids[0], "%u", value);
    entry->key = TEXT(*number ? number : define->name);
    return parse_override(define->value, &entry->value)
               ? GPURUN_OK
               : fail_at(in, declared->name, GPURUN_INVALID,
                         "the override %s takes a number, true or false, not '%s'", define->name,
                         define->value);
}

static gpurun_status apply_defines(translation *in)
{
    size_t length;
    FILE *out = wgsl_read(in->desc->code, &in->file) ? open_memstream(&in->text, &length) : NULL;
    if (!out)
        return plugin_no_host_memory(in->error);
    fprintf(out, "%s\n", (const char *)in->desc->code);
    gpurun_status status = GPURUN_OK;
    for (uint32_t i = 0; !status && i < in->desc->constant_count; i++) {
        const gpurun_pair *define = &in->desc->constants[i];
        const wgsl_token name = token_of(define->name);
        const wgsl_declaration *override = wgsl_find(&in->file, "override", &name);
        const wgsl_declaration *constant = wgsl_find(&in->file, "const", &name);
        if (override)
            status = add_override(in, override, define);
        else if (constant)
            status = fail_at(in, constant->name, GPURUN_INVALID,
                             "%s is a const, which no define can change: make it an override, or "
                             "leave its declaration out",
                             define->name);
        else
            fprintf(out, "const %s = %s; // define.%s\n", define->name, define->value,
                    define->name);
    }
    wgsl_clear(&in->file);
    if (fclose(out) != 0 || !wgsl_read(in->text, &in->file))
        return plugin_no_host_memory(in->error);
    return status;
}

/* ---- Compiling ---- */

static gpurun_status create_module(const translation *in, const char *text,
                                   WGPUShaderModule *module)
{
    WGPUShaderSourceWGSL source = {.chain.sType = WGPUSType_ShaderSourceWGSL, .code = TEXT(text)};
    return kernel_create_module(in->device, &source.chain, in->path, module, in->error);
}

static gpurun_status create_pipeline(const translation *in, WGPUShaderModule module,
                                     WGPUStringView entry, gpurun_kernel *kernel)
{
    const WGPUComputeState stage = {.module = module,
                                    .entryPoint = entry,
                                    .constantCount = in->override_count,
                                    .constants = in->overrides};
    return kernel_create_pipeline(in->device, stage, kernel, in->error);
}

static gpurun_status compile(const translation *in, const char *text, const char *entry,
                             gpurun_kernel *kernel)
{
    WGPUShaderModule module = NULL;
    gpurun_status status = create_module(in, text, &module);
    if (!status)
        status = create_pipeline(in, module, TEXT(entry), kernel);
    RELEASE(ShaderModule, module);
    return status;
}

/* "main" stands for a file's only entry point, which takes every binding, used or not. */
static gpurun_status find_entry(translation *in)
{
    const wgsl_file *file = &in->file;
    wgsl_declaration *other = NULL;
    size_t count = 0;
    for (wgsl_declaration *at = file->declarations; at < file->declarations + file->count; at++) {
        if (!wgsl_attribute(at->attributes, "compute"))
            continue;
        count++;
        other = at;
        if (wgsl_is(at->name, in->desc->entry))
            in->entry = at;
    }
    if (!other)
        return plugin_fail(in->error, GPURUN_COMPILE, "%s has no @compute function", in->path);
    if (count == 1 && strcmp(in->desc->entry, "main") == 0)
        in->entry = other;
    if (!in->entry)
        return fail_at(in, other->name, GPURUN_COMPILE,
                       "there is no entry point '%s': name one, such as 'entry = %.*s'",
                       in->desc->entry, SPELLING(other->name));
    wgsl_mark_reached(file, in->entry);
    for (size_t i = 0; count == 1 && i < file->count; i++)
        if (wgsl_attribute(file->declarations[i].attributes, "binding"))
            file->declarations[i].is_reached = true;
    return GPURUN_OK;
}

/* Sizes may be any expressions of overrides, so the compiler works them out. It is given an entry
 * point whose own size is 1 if the condition holds, and otherwise 0: that is GPURUN_COMPILE. */
static gpurun_status require(const translation *in,
                             void (*write_condition)(const translation *, FILE *))
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return plugin_no_host_memory(in->error);
    fprintf(out, "%s@compute @workgroup_size(", in->text);
    write_condition(in, out);
    fputs(") fn gpurun_trial() {}\n", out);
    gpurun_kernel *trial = calloc(1, sizeof *trial);
    const gpurun_status status = fclose(out) == 0 && trial
                                     ? compile(in, text, "gpurun_trial", trial)
                                     : plugin_no_host_memory(in->error);
    webgpu_kernel_destroy(in->device, trial);
    free(text);
    return status;
}

static void write_group_agrees(const translation *in, FILE *out)
{
    token at = wgsl_attribute(in->entry->attributes, "workgroup_size") + 1;
    for (int axis = 0; axis < 3; axis++) {
        token end = wgsl_item_end(at, false);
        fprintf(out, "%su32(u32(%s%.*s) == %uu)", axis ? " * " : "", at == end ? "1" : "",
                TEXT_BETWEEN(at, end), in->desc->group[axis]);
        at = end + wgsl_is(end, ",");
    }
}

/* WebGPU has this limit, but wgpu doesn't check it. */
static void write_shared_fits(const translation *in, FILE *out)
{
    fprintf(out, "u32(%uf >= 0f", in->device->limits.maxComputeWorkgroupStorageSize);
    for (size_t i = 0; i < in->file.count; i++) {
        const wgsl_declaration *variable = &in->file.declarations[i];
        if (variable->is_reached && wgsl_qualifies(variable, "workgroup")) {
            fputs(" + ", out);
            wgsl_write_size(&in->file, variable->name + 2, out);
        }
    }
    fputs(")", out);
}

static gpurun_status check_sizes(const translation *in)
{
    /* An override with no value must not pass for a wrong size. */
    for (size_t i = 0; i < in->file.count; i++) {
        const wgsl_declaration *at = &in->file.declarations[i];
        bool has_value = !at->is_reached || !wgsl_is(at->keyword, "override");
        for (token part = at->name; !has_value && part < at->end; part++)
            has_value = wgsl_is(part, "=");
        for (uint32_t j = 0; !has_value && j < in->desc->constant_count; j++)
            has_value = wgsl_is(at->name, in->desc->constants[j].name);
        if (!has_value)
            return fail_at(in, at->name, GPURUN_INVALID,
                           "the override has no value: set define.%.*s", SPELLING(at->name));
    }
    const uint32_t *group = in->desc->group;
    token size = wgsl_attribute(in->entry->attributes, "workgroup_size");
    gpurun_status status = require(in, write_group_agrees);
    if (status == GPURUN_COMPILE)
        return fail_at(in, size, GPURUN_INVALID,
                       "the kernel has @workgroup_size%.*s), and the group is %ux%ux%u",
                       TEXT_BETWEEN(size, wgsl_past_brackets(size) - 1), group[0], group[1],
                       group[2]);
    status = status ? status : require(in, write_shared_fits);
    if (status == GPURUN_COMPILE)
        return fail_at(in, in->entry->name, GPURUN_UNSUPPORTED,
                       "the kernel needs more than the device's %u bytes of workgroup memory",
                       in->device->limits.maxComputeWorkgroupStorageSize);
    return status;
}

/* For GPURUN_KERNEL_COUNT_FINISHED the entry point loses its attributes, and a new one calls it.
 * common/spirv_count.c says why a short loop tells. */
static gpurun_status compile_counting(const translation *in)
{
    gpurun_kernel *kernel = in->kernel;
    const kernel_binding *last =
        &kernel->bindings[kernel->binding_count - (kernel->binding_count > 0)];
    const kernel_binding count = {last->group, last->number + 1, WGPUBufferBindingType_Storage,
                                  .arg = in->arg_count};
    kernel->bindings[kernel->binding_count++] = count;
    const wgsl_declaration *entry = in->entry;
    token first = entry->name + 2, end = wgsl_past_brackets(entry->name + 1);
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return plugin_no_host_memory(in->error);
    fprintf(out, "%.*sfn %.*s(", (int)(entry->attributes->text - in->text), in->text,
            SPELLING(entry->name));
    for (token at = first; (at = wgsl_past_attributes(at)) < end; at++)
        fprintf(out, "%.*s ", SPELLING(at));
    fprintf(out, "%s@group(%u) @binding(%u) var<storage, read_write> gpurun_count: atomic<u32>;\n",
            end->text, count.group, count.number);
    fprintf(out, "%.*sfn gpurun_counting%.*s {\n%.*s(",
            TEXT_BETWEEN(entry->attributes, entry->keyword), TEXT_BETWEEN(entry->name + 1, end),
            SPELLING(entry->name));
    for (token at = first; at < end; at++)
        if (wgsl_is(at, ":"))
            fprintf(out, "%.*s,", SPELLING(at - 1));
    fputs(");\nlet gpurun_turns = 3 + (atomicLoad(&gpurun_count) & 1);\nvar gpurun_done = 0u;\n"
          "loop { gpurun_done++; continuing { break if gpurun_done >= gpurun_turns; } }\n"
          "atomicAdd(&gpurun_count, u32(gpurun_done == gpurun_turns));\n}\n",
          out);
    const gpurun_status status = fclose(out) == 0 ? compile(in, text, "gpurun_counting", kernel)
                                                  : plugin_no_host_memory(in->error);
    free(text);
    return status;
}

/* ---- Arguments ---- */

/* Gives `variable` the next argument of that kind. */
static gpurun_status take_arg(translation *in, const wgsl_declaration *variable, uint32_t kind,
                              gpurun_parameter declared, uint32_t *index)
{
    uint32_t seen = 0;
    for (*index = 0; *index < in->arg_count; ++*index)
        if (in->desc->args[*index].kind == kind && seen++ == in->taken[kind])
            break;
    if (*index == in->arg_count)
        return fail_at(in, variable->name, GPURUN_INVALID,
                       "%.*s needs more %s arguments than the %u that are given",
                       SPELLING(variable->name), kind == GPURUN_ARG_BUFFER ? "buffer" : "scalar",
                       seen);
    in->taken[kind]++;
    char text[512];
    const gpurun_status status =
        parameter_check(in->desc, *index, declared, &(gpurun_error){text, sizeof text});
    if (status)
        return fail_at(in, variable->name, status, "%s", text);
    if (kind == GPURUN_ARG_VALUE && in->desc->args[*index].bytes != declared.value_bytes)
        return fail_at(in, variable->name, GPURUN_INVALID, "argument %u must have %u bytes",
                       *index + 1, declared.value_bytes);
    return GPURUN_OK;
}

/* Gives the variable a part of the launch's values. */
static gpurun_status take_values(translation *in, const wgsl_declaration *variable,
                                 const wgsl_fields *fields, uint32_t *offset, uint32_t *bytes)
{
    gpurun_kernel *kernel = in->kernel;
    if (fields->bytes > in->device->limits.maxUniformBufferBindingSize)
        return fail_at(in, variable->name, GPURUN_UNSUPPORTED, "%.*s is too large for the device",
                       SPELLING(variable->name));
    *offset = (uint32_t)round_up(kernel->value_bytes, UNIFORM_ALIGNMENT);
    *bytes = (uint32_t)round_up(fields->bytes, 4);
    kernel->value_bytes = *offset + *bytes;
    for (uint32_t i = 0; i < fields->count; i++) {
        gpurun_parameter declared = fields->items[i].declared;
        declared.kind = GPURUN_PARAMETER_VALUE;
        declared.value_bytes = declared.number_bytes;
        uint32_t index;
        const gpurun_status status = take_arg(in, variable, GPURUN_ARG_VALUE, declared, &index);
        if (status)
            return status;
        kernel->value_offsets[index] = *offset + fields->items[i].offset;
    }
    return GPURUN_OK;
}

static gpurun_status take_variable(translation *in, const wgsl_declaration *variable,
                                   kernel_binding *binding)
{
    token type = variable->name + 2;
    wgsl_fields fields;
    const bool is_storage = wgsl_qualifies(variable, "storage");
    const bool takes_buffer = is_storage || (binding && in->uniforms_are_buffers);
    const bool is_values = !takes_buffer && wgsl_flatten(&in->file, type, &fields);
    if (!binding && is_values)
        return take_values(in, variable, &fields, &in->kernel->immediate_offset,
                           &in->kernel->immediate_bytes);
    if (!binding || (!is_storage && !wgsl_qualifies(variable, "uniform")))
        return fail_at(in, variable->name, GPURUN_INVALID,
                       "no argument can be %.*s: only buffers, scalars and vectors can be given",
                       SPELLING(variable->name));
    binding->type = !is_storage ? WGPUBufferBindingType_Uniform
                    : wgsl_qualifies(variable, "read_write")
                        ? WGPUBufferBindingType_Storage
                        : WGPUBufferBindingType_ReadOnlyStorage;
    if (is_values)
        return take_values(in, variable, &fields, &binding->offset, &binding->bytes);
    gpurun_parameter declared = wgsl_number_of(&in->file, type);
    declared.kind = GPURUN_PARAMETER_BUFFER;
    gpurun_member members[WGSL_MAX_FIELDS];
    declared.members = members;
    declared.member_count = wgsl_flatten(&in->file, type, &fields) ? fields.count : 0;
    for (uint32_t i = 0; i < declared.member_count; i++)
        members[i] = (gpurun_member){fields.items[i].offset, fields.items[i].declared.number,
                                     fields.items[i].declared.number_bytes};
    return take_arg(in, variable, GPURUN_ARG_BUFFER, declared, &binding->arg);
}

static int by_place(const void *first, const void *second)
{
    const kernel_binding *a = first, *b = second;
    return a->group != b->group ? (a->group > b->group) - (a->group < b->group)
                                : (a->number > b->number) - (a->number < b->number);
}

/* In order. For now, each one's `arg` is the index of its declaration. */
static gpurun_status list_bindings(const translation *in, const wgsl_declaration **immediates)
{
    gpurun_kernel *kernel = in->kernel;
    for (uint32_t i = 0; i < in->file.count; i++) {
        const wgsl_declaration *variable = &in->file.declarations[i];
        token group = wgsl_attribute(variable->attributes, "group");
        token number = wgsl_attribute(variable->attributes, "binding");
        if (variable->is_reached && wgsl_qualifies(variable, "immediate"))
            *immediates = variable;
        if (!variable->is_reached || !group || !number)
            continue;
        kernel_binding *binding = &kernel->bindings[kernel->binding_count++];
        binding->arg = i;
        /* One is kept for the count. */
        if (kernel->binding_count == MAX_BINDINGS ||
            !wgsl_number(&in->file, group, &binding->group) ||
            !wgsl_number(&in->file, number, &binding->number) || binding->group >= MAX_GROUPS)
            return fail_at(in, variable->name, GPURUN_UNSUPPORTED,
                           "a kernel may have %d bindings in groups 0 to %d, numbered by literals "
                           "or by constants that are literals",
                           MAX_BINDINGS - 1, MAX_GROUPS - 1);
    }
    qsort(kernel->bindings, kernel->binding_count, sizeof kernel->bindings[0], by_place);
    return GPURUN_OK;
}

static gpurun_status match_arguments(translation *in)
{
    const wgsl_declaration *immediates = NULL;
    gpurun_status status = list_bindings(in, &immediates);
    const uint32_t given = plugin_count_args(in->desc->args, in->arg_count, GPURUN_ARG_BUFFER);
    in->uniforms_are_buffers =
        given == in->kernel->binding_count && (immediates || given == in->arg_count);
    for (uint32_t i = 0; !status && i < in->kernel->binding_count; i++) {
        kernel_binding *binding = &in->kernel->bindings[i];
        status = take_variable(in, &in->file.declarations[binding->arg], binding);
    }
    if (!status && immediates)
        status = take_variable(in, immediates, NULL);
    const uint32_t buffers = in->taken[GPURUN_ARG_BUFFER], values = in->taken[GPURUN_ARG_VALUE];
    if (!status && buffers + values != in->arg_count)
        return fail_at(in, in->entry->name, GPURUN_INVALID,
                       "%.*s takes %u buffers and %u scalars, and there are %u arguments",
                       SPELLING(in->entry->name), buffers, values, in->arg_count);
    return status;
}

gpurun_status kernel_from_wgsl(gpurun_device *device, const gpurun_kernel_desc *desc,
                               gpurun_kernel *kernel, gpurun_error *error)
{
    const bool counts = desc->flags & GPURUN_KERNEL_COUNT_FINISHED;
    translation in = {device,
                      desc,
                      kernel,
                      error,
                      .path = desc->source_name ? desc->source_name : desc->entry,
                      .arg_count = desc->arg_count - (counts && desc->arg_count)};
    WGPUShaderModule module = NULL;
    gpurun_status status = apply_defines(&in);
    /* From here on, the source is known to be right. */
    if (!status)
        status = create_module(&in, in.text, &module);
    if (!status)
        status = find_entry(&in);
    if (!status)
        status = match_arguments(&in);
    if (!status)
        status = check_sizes(&in);
    if (!status && counts)
        status = compile_counting(&in);
    else if (!status)
        status = create_pipeline(
            &in, module, (WGPUStringView){in.entry->name->text, (size_t)in.entry->name->length},
            kernel);
    RELEASE(ShaderModule, module);
    wgsl_clear(&in.file);
    free(in.text);
    return status;
}
