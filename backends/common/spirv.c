#include "common/spirv.h"

#include "common/spirv_parameters.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MODEL_COMPUTE = 5, MODE_LOCAL_SIZE = 17, MODE_LOCAL_SIZE_ID = 38 };

/* ---- The entry point ---- */

static gpurun_status find_entry(spirv_module *module, const char *name, instruction *entry,
                                gpurun_error *error)
{
    instruction other = NULL;
    size_t compute_count = 0;
    size_t count = 0;
    *entry = NULL;
    for (instruction at = module->first; at < module->end; at += length_of(at)) {
        if (opcode_of(at) != OP_ENTRY_POINT)
            continue;
        count++;
        if (word_of(at, 1) != MODEL_COMPUTE || !instruction_text(at, 3))
            continue;
        compute_count++;
        if (strcmp(instruction_text(at, 3), name) == 0)
            *entry = at;
        other = at;
    }
    if (!other)
        return plugin_fail(error, GPURUN_COMPILE, "the SPIR-V module has no compute shader");
    if (compute_count == 1 && strcmp(instruction_text(other, 3), "main") == 0)
        *entry = other;
    if (!*entry)
        return plugin_fail(error, GPURUN_COMPILE, "the module has no entry point '%s'; it has '%s'",
                           name, instruction_text(other, 3));
    /* Another entry point's buffers and push constants are not this one's. */
    if (count > 1)
        module_mark_reached(module, word_of(*entry, 2));
    else
        for (uint32_t id = 0; id < module->bound; id++)
            if (module->nodes[id].definition)
                module->nodes[id].is_reached = true;
    return GPURUN_OK;
}

/* ---- Specialization constants ---- */

static const spirv_setting *find_setting(const spirv_interface *interface, uint32_t id)
{
    for (uint32_t i = 0; i < interface->setting_count; i++)
        if (interface->settings[i].id == id)
            return &interface->settings[i];
    return NULL;
}

static bool apply_setting(void *interface, spirv_node *node)
{
    const spirv_setting *setting =
        node->has_spec_id ? find_setting(interface, node->spec_id) : NULL;
    if (setting)
        node->value = setting->bits;
    return setting;
}

static gpurun_status add_setting(spirv_interface *interface, spirv_setting setting,
                                 gpurun_error *error)
{
    if (find_setting(interface, setting.id))
        return plugin_fail(error, GPURUN_INVALID, "specialization constant %u is set twice",
                           setting.id);
    if (interface->setting_count == SPIRV_MAX_SETTINGS)
        return plugin_fail(error, GPURUN_UNSUPPORTED, "at most %d constants can be set",
                           SPIRV_MAX_SETTINGS);
    interface->settings[interface->setting_count++] = setting;
    return GPURUN_OK;
}

static const spirv_node *find_constant(const spirv_module *module, const char *name)
{
    char *end;
    const unsigned long long number = strtoull(name, &end, 10);
    const bool is_number = isdigit((unsigned char)*name) && !*end;
    for (const spirv_node *node = module->nodes; node < module->nodes + module->bound; node++)
        if (is_number && node->has_spec_id && node->definition && node->spec_id == number)
            return node;
    /* `const uint pitch = WIDTH` gives a constant a second name. */
    for (instruction at = module->first; at < module->end; at += length_of(at)) {
        if (opcode_of(at) != OP_NAME)
            continue;
        const spirv_node *node = node_at(module, at, 1);
        const char *own = instruction_text(at, 2);
        if (own && node->has_spec_id && node->definition && strcmp(own, name) == 0)
            return node;
    }
    return NULL;
}

static bool parse_integer(const char *text, uint32_t width, bool is_signed, uint64_t *bits)
{
    const uint64_t mask = UINT64_MAX >> (64 - width);
    const bool negative = *text == '-';
    const char *digits = text + negative;
    char *end;
    errno = 0;
    const uint64_t magnitude = strtoull(digits, &end, 0);
    const uint64_t most = is_signed ? mask / 2 + negative : negative ? 0 : mask;
    *bits = (negative ? 0 - magnitude : magnitude) & mask;
    return isdigit((unsigned char)*digits) && !errno && !end[*end == 'u'] && magnitude <= most;
}

static bool parse_real(const char *text, uint32_t width, uint64_t *bits)
{
    char *end;
    const double value = strtod(text, &end);
    if (end == text || end[*end == 'f'] || !(fabs(value) <= (width == 64 ? DBL_MAX : FLT_MAX)))
        return false;
    if (width == 64) {
        memcpy(bits, &value, sizeof value);
    } else {
        const float narrow = (float)value;
        memcpy(bits, &narrow, sizeof narrow);
    }
    return true;
}

/* What the text should have been, or NULL if it is that. */
static const char *parse_value(instruction type, const char *text, spirv_setting *setting)
{
    const uint32_t width = opcode_of(type) == OP_TYPE_BOOL ? 32 : word_of(type, 2);
    setting->bytes = width / 8;
    if (opcode_of(type) == OP_TYPE_BOOL) {
        setting->bits = strcmp(text, "true") == 0 || strcmp(text, "1") == 0;
        const bool is_false = strcmp(text, "false") == 0 || strcmp(text, "0") == 0;
        return setting->bits || is_false ? NULL : "true or false";
    }
    if (opcode_of(type) == OP_TYPE_INT && width >= 8 && width <= 64)
        return parse_integer(text, width, word_of(type, 3), &setting->bits)
                   ? NULL
                   : "a whole number that fits its type";
    if (opcode_of(type) == OP_TYPE_FLOAT && (width == 32 || width == 64))
        return parse_real(text, width, &setting->bits) ? NULL : "a finite number";
    return "left alone: only bools, integers, floats and doubles can be set";
}

static gpurun_status set_constants(const spirv_module *module, const gpurun_kernel_desc *desc,
                                   spirv_interface *interface, gpurun_error *error)
{
    gpurun_status status = GPURUN_OK;
    for (uint32_t i = 0; i < desc->constant_count && !status; i++) {
        const gpurun_pair *pair = &desc->constants[i];
        const spirv_node *constant = find_constant(module, pair->name);
        if (!constant)
            return plugin_fail(error, GPURUN_INVALID,
                               "the module has no specialization constant '%s'", pair->name);
        spirv_setting setting = {.id = constant->spec_id};
        instruction type = node_at(module, constant->definition, 1)->definition;
        const char *expected = parse_value(type, pair->value, &setting);
        if (expected)
            return plugin_fail(error, GPURUN_INVALID, "constant %s = %s must be %s", pair->name,
                               pair->value, expected);
        status = add_setting(interface, setting, error);
    }
    return status;
}

/* ---- The group's shape ---- */

/* The instruction whose words 3 to 5 give it. The built-in overrides the execution mode. */
static instruction find_group(const spirv_module *module, instruction entry)
{
    if (module->group_vector)
        return module->nodes[module->group_vector].definition;
    for (instruction at = module->first; at < module->end; at += length_of(at)) {
        const uint32_t mode = word_of(at, 2);
        if (word_of(at, 1) == word_of(entry, 2) &&
            ((opcode_of(at) == OP_EXECUTION_MODE && mode == MODE_LOCAL_SIZE) ||
             (opcode_of(at) == OP_EXECUTION_MODE_ID && mode == MODE_LOCAL_SIZE_ID)))
            return at;
    }
    return NULL;
}

/* Sets those sizes that are specialization constants, evaluates the module, and compares. */
static gpurun_status set_group(spirv_module *module, instruction entry, const uint32_t wanted[3],
                               spirv_interface *interface, gpurun_error *error)
{
    instruction group = find_group(module, entry);
    if (length_of(group) != 6)
        return plugin_fail(error, GPURUN_COMPILE, "malformed SPIR-V: it has no local size");
    const bool is_literal = opcode_of(group) == OP_EXECUTION_MODE;
    for (uint32_t axis = 0; axis < 3 && !is_literal; axis++) {
        const spirv_node *size = node_at(module, group, 3 + axis);
        if (!size->has_spec_id || find_setting(interface, size->spec_id))
            continue;
        gpurun_status status =
            add_setting(interface, (spirv_setting){size->spec_id, 4, wanted[axis]}, error);
        if (status)
            return status;
    }
    module_evaluate(module, apply_setting, interface);
    uint64_t fixed[3];
    for (uint32_t axis = 0; axis < 3; axis++)
        fixed[axis] = is_literal ? group[3 + axis] : node_at(module, group, 3 + axis)->value;
    if (fixed[0] == wanted[0] && fixed[1] == wanted[1] && fixed[2] == wanted[2])
        return GPURUN_OK;
    return plugin_fail(error, GPURUN_INVALID,
                       "the shader's local size is %" PRIu64 "x%" PRIu64 "x%" PRIu64
                       ", and the group is %ux%ux%u",
                       fixed[0], fixed[1], fixed[2], wanted[0], wanted[1], wanted[2]);
}

/* ---- Resources ---- */

/* Blocks may share a binding, to see one buffer as several types. */
static gpurun_status add_binding(spirv_interface *interface, uint32_t binding, bool is_uniform,
                                 gpurun_error *error)
{
    uint32_t *bindings = interface->bindings;
    uint32_t place = 0;
    while (place < interface->binding_count && bindings[place] < binding)
        place++;
    if (place < interface->binding_count && bindings[place] == binding)
        return interface->is_uniform[place] == is_uniform
                   ? GPURUN_OK
                   : plugin_fail(error, GPURUN_INVALID,
                                 "binding %u is both a uniform and a storage buffer", binding);
    if (interface->binding_count == SPIRV_MAX_BINDINGS || binding > UINT16_MAX)
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "a kernel may have %d bindings, numbered up to %d", SPIRV_MAX_BINDINGS,
                           UINT16_MAX);
    for (uint32_t i = interface->binding_count++; i > place; i--) {
        bindings[i] = bindings[i - 1];
        interface->is_uniform[i] = interface->is_uniform[i - 1];
    }
    bindings[place] = binding;
    interface->is_uniform[place] = is_uniform;
    return GPURUN_OK;
}

bool spirv_binds_uniform(const spirv_interface *interface, uint32_t binding)
{
    for (uint32_t i = 0; i < interface->binding_count; i++)
        if (interface->bindings[i] == binding)
            return interface->is_uniform[i];
    return false;
}

gpurun_status spirv_join_sets(const gpurun_kernel_desc *desc, uint32_t **code, gpurun_error *error)
{
    spirv_module module;
    gpurun_status status = module_index(desc->code, desc->code_bytes, &module, error);
    uint64_t sets = 1, bindings = 1;
    for (const spirv_node *node = module.nodes; !status && node < module.nodes + module.bound;
         node++) {
        sets = node->set < sets ? sets : UINT64_C(1) + node->set;
        bindings = node->binding < bindings ? bindings : UINT64_C(1) + node->binding;
    }
    const bool joins = sets > 1 && bindings <= UINT16_MAX / sets;
    *code = joins ? malloc(desc->code_bytes) : NULL;
    if (*code)
        memcpy(*code, desc->code, desc->code_bytes);
    else if (joins)
        status = plugin_no_host_memory(error);
    for (instruction at = module.first; *code && at < module.end; at += length_of(at)) {
        if (opcode_of(at) != OP_DECORATE || length_of(at) != 4)
            continue;
        uint32_t *operand = *code + (at - (instruction)desc->code) + 3;
        if (word_of(at, 2) == DECORATION_SET)
            *operand = 0;
        else if (word_of(at, 2) == DECORATION_BINDING)
            *operand += node_at(&module, at, 1)->set * (uint32_t)bindings;
    }
    free(module.nodes);
    return status;
}

static gpurun_status add_variable(const spirv_module *module, instruction at,
                                  spirv_interface *interface, gpurun_error *error)
{
    const spirv_node *variable = node_at(module, at, 2);
    instruction pointer = node_at(module, at, 1)->definition;
    if (opcode_of(pointer) != OP_TYPE_POINTER)
        return plugin_fail(error, GPURUN_COMPILE, "malformed SPIR-V: a variable has no type");
    const spirv_node *type = node_at(module, pointer, 3);
    const uint32_t class = word_of(at, 3);
    if (class == CLASS_WORKGROUP)
        interface->shared_bytes += type->value;
    if (class == CLASS_PUSH_CONSTANT && type->value > interface->push_bytes)
        interface->push_bytes = type->value;
    if (class != CLASS_STORAGE_BUFFER && class != CLASS_UNIFORM && class != CLASS_UNIFORM_CONSTANT)
        return GPURUN_OK;

    const bool is_uniform = class == CLASS_UNIFORM && !type->is_buffer_block;
    if (is_uniform && type->value > interface->uniform_bytes)
        interface->uniform_bytes = type->value;
    interface->has_image = class == CLASS_UNIFORM_CONSTANT;
    if (!interface->has_image && opcode_of(type->definition) == OP_TYPE_STRUCT &&
        variable->set == 0)
        return add_binding(interface, variable->binding, is_uniform, error);
    return plugin_fail(error, GPURUN_UNSUPPORTED,
                       "set %u, binding %u is %s, and only single buffers and push constants can "
                       "be given",
                       variable->set, variable->binding,
                       interface->has_image ? "an image or a sampler"
                       : variable->set      ? "outside set 0"
                                            : "an array of buffers");
}

static gpurun_status list_resources(const spirv_module *module, spirv_interface *interface,
                                    gpurun_error *error)
{
    for (instruction at = module->first; at < module->end; at += length_of(at)) {
        if (opcode_of(at) == OP_CAPABILITY && interface->capability_count < SPIRV_MAX_CAPABILITIES)
            interface->capabilities[interface->capability_count++] = word_of(at, 1);
        if (opcode_of(at) != OP_VARIABLE || !node_at(module, at, 2)->is_reached)
            continue;
        gpurun_status status = add_variable(module, at, interface, error);
        if (status)
            return status;
    }
    return GPURUN_OK;
}

uint64_t spirv_pack_values(const gpurun_arg *args, uint32_t count, char *packed)
{
    uint64_t length = 0;
    for (const gpurun_arg *arg = args; count > 0; arg++, count--) {
        if (arg->kind != GPURUN_ARG_VALUE)
            continue;
        length = spirv_value_offset(length, arg->bytes);
        if (packed)
            memcpy(packed + length, arg->value, arg->bytes);
        length += arg->bytes;
    }
    return length;
}

gpurun_status spirv_check_arguments(const spirv_interface *interface,
                                    const gpurun_kernel_desc *desc, gpurun_error *error)
{
    if (plugin_count_args(desc->args, desc->arg_count, GPURUN_ARG_LOCAL))
        return plugin_fail(error, GPURUN_UNSUPPORTED,
                           "a shader has no local-memory arguments: declare a shared array");
    const uint64_t value_bytes = spirv_pack_values(desc->args, desc->arg_count, NULL);
    if (interface->push_bytes && value_bytes != interface->push_bytes)
        return plugin_fail(error, GPURUN_INVALID,
                           "the shader has %" PRIu64 " bytes of push constants, and the scalar "
                           "arguments make %" PRIu64,
                           interface->push_bytes, value_bytes);
    const uint32_t buffers = plugin_count_args(desc->args, desc->arg_count, GPURUN_ARG_BUFFER);
    const uint32_t count = interface->binding_count;
    if (count && interface->bindings[count - 1] >= buffers && count != buffers)
        return plugin_fail(error, GPURUN_INVALID,
                           "the shader has %u buffers, the last at binding %u, and the "
                           "arguments have %u",
                           count, interface->bindings[count - 1], buffers);
    return GPURUN_OK;
}

gpurun_status spirv_reflect(const gpurun_kernel_desc *desc, spirv_interface *interface,
                            gpurun_error *error)
{
    spirv_module module;
    instruction entry = NULL;
    gpurun_status status = module_index(desc->code, desc->code_bytes, &module, error);
    if (!status)
        status = find_entry(&module, desc->entry, &entry, error);
    *interface = (spirv_interface){.entry = instruction_text(entry, 3), .version = module.version};
    if (!status)
        status = set_constants(&module, desc, interface, error);
    if (!status)
        status = set_group(&module, entry, desc->group, interface, error);
    if (!status)
        status = list_resources(&module, interface, error);
    /* For an image, the host's refusal names the argument. */
    if (!status || (status == GPURUN_UNSUPPORTED && interface->has_image)) {
        const gpurun_status verdict = spirv_check_parameters(&module, interface, desc, error);
        status = verdict ? verdict : status;
    }
    free(module.nodes);
    return status;
}
