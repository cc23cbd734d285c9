/* The types that a module gives its buffers and push constants, argument by argument. */
#include "common/spirv_parameters.h"

#include "common/parameter.h"

#include <stdlib.h>

/* A malformed type may hold itself. */
enum { DEEPEST_TYPE = 64, MOST_MEMBERS = 4096 };

static gpurun_parameter scalar_parameter(uint32_t kind, instruction type)
{
    gpurun_parameter declared = {.kind = kind};
    /* A float with more operands has an encoding of its own, such as bfloat16. */
    if (opcode_of(type) == OP_TYPE_FLOAT && length_of(type) == 3)
        declared.number = GPURUN_NUMBER_FLOAT;
    else if (opcode_of(type) == OP_TYPE_INT)
        declared.number = word_of(type, 3) ? GPURUN_NUMBER_SIGNED : GPURUN_NUMBER_UNSIGNED;
    declared.number_bytes = declared.number ? word_of(type, 2) / 8 : 0;
    return declared;
}

static bool repeats_one_type(instruction type)
{
    const uint32_t opcode = opcode_of(type);
    return opcode == OP_TYPE_VECTOR || opcode == OP_TYPE_MATRIX || opcode == OP_TYPE_ARRAY ||
           opcode == OP_TYPE_RUNTIME_ARRAY;
}

static const spirv_node *pointee_of(const spirv_module *module, instruction variable)
{
    return node_at(module, node_at(module, variable, 1)->definition, 3);
}

static bool is_live_variable(const spirv_module *module, instruction at)
{
    return opcode_of(at) == OP_VARIABLE && node_at(module, at, 2)->is_reached;
}

/* A block of several members, or an array of structs, has no one number. */
static gpurun_parameter resource_parameter(const spirv_module *module, instruction variable)
{
    if (word_of(variable, 3) == CLASS_UNIFORM_CONSTANT)
        return (gpurun_parameter){.kind = GPURUN_PARAMETER_OPAQUE};
    instruction type = pointee_of(module, variable)->definition;
    if (opcode_of(type) == OP_TYPE_STRUCT && length_of(type) == 3)
        type = node_at(module, type, 2)->definition;
    for (int depth = 0; depth < DEEPEST_TYPE && repeats_one_type(type); depth++)
        type = node_at(module, type, 2)->definition;
    return scalar_parameter(GPURUN_PARAMETER_BUFFER, type);
}

/* ---- A block's scalars ---- */

typedef struct member_list {
    const spirv_module *module;
    gpurun_member items[MOST_MEMBERS];
    uint32_t count;
} member_list;

/* Where a value lies, and how any matrix in it does. */
typedef struct placement {
    uint64_t offset;
    uint32_t matrix_stride, lane_stride;
    bool row_major;
} placement;

static placement place_member(const spirv_module *module, instruction type, uint32_t member,
                              uint64_t start)
{
    placement place = {.offset = start};
    for (instruction at = module->first; at < type; at += length_of(at)) {
        if (opcode_of(at) != OP_MEMBER_DECORATE || word_of(at, 1) != word_of(type, 1) ||
            word_of(at, 2) != member)
            continue;
        if (word_of(at, 3) == DECORATION_OFFSET)
            place.offset = start + word_of(at, 4);
        if (word_of(at, 3) == DECORATION_MATRIX_STRIDE)
            place.matrix_stride = word_of(at, 4);
        place.row_major |= word_of(at, 3) == DECORATION_ROW_MAJOR;
    }
    return place;
}

/* False if the type has no fixed size, or too many scalars. */
static bool list_members(member_list *list, const spirv_node *type, placement place, int depth)
{
    const spirv_module *module = list->module;
    instruction at = type->definition;
    const uint32_t opcode = opcode_of(at);
    if (depth == DEEPEST_TYPE || list->count == MOST_MEMBERS || place.offset > UINT32_MAX)
        return false;
    if (opcode == OP_TYPE_INT || opcode == OP_TYPE_FLOAT) {
        const gpurun_parameter scalar = scalar_parameter(GPURUN_PARAMETER_VALUE, at);
        list->items[list->count++] =
            (gpurun_member){(uint32_t)place.offset, scalar.number, word_of(at, 2) / 8};
        return true;
    }
    if (opcode == OP_TYPE_STRUCT) {
        bool fixed = length_of(at) > 2;
        for (uint32_t i = 2; fixed && i < length_of(at); i++)
            fixed = list_members(list, node_at(module, at, i),
                                 place_member(module, at, i - 2, place.offset), depth + 1);
        return fixed;
    }
    const spirv_node *part = node_at(module, at, 2);
    uint64_t count = word_of(at, 3), stride = place.lane_stride ? place.lane_stride : part->value;
    if (opcode == OP_TYPE_ARRAY) {
        count = node_at(module, at, 3)->value;
        stride = type->array_stride;
    } else if (opcode == OP_TYPE_MATRIX) {
        stride =
            place.row_major ? node_at(module, part->definition, 2)->value : place.matrix_stride;
        place.lane_stride = place.row_major ? place.matrix_stride : 0;
    }
    bool fixed = repeats_one_type(at) && count && stride;
    for (uint64_t i = 0; fixed && i < count; i++, place.offset += stride)
        fixed = list_members(list, part, place, depth + 1);
    return fixed;
}

/* ---- Arguments ---- */

/* Its members are in `list`. */
static gpurun_parameter binding_parameter(const spirv_module *module, uint32_t binding,
                                          member_list *list)
{
    gpurun_parameter declared = {0};
    for (instruction at = module->first; at < module->end; at += length_of(at)) {
        const uint32_t class = word_of(at, 3);
        const spirv_node *variable = node_at(module, at, 2);
        if (!is_live_variable(module, at) || variable->set != 0 || variable->binding != binding ||
            (class != CLASS_STORAGE_BUFFER && class != CLASS_UNIFORM &&
             class != CLASS_UNIFORM_CONSTANT))
            continue;
        const gpurun_parameter view = resource_parameter(module, at);
        const bool first = !declared.kind;
        if (first)
            declared = view;
        list->count = 0;
        const bool fixed = first && list_members(list, pointee_of(module, at), (placement){0}, 0);
        declared.members = list->items;
        declared.member_count = fixed ? list->count : 0;
        /* Blocks that share a binding see it as several types. */
        if (view.number != declared.number || view.number_bytes != declared.number_bytes)
            declared.number = GPURUN_NUMBER_UNKNOWN;
    }
    return declared;
}

/* The member that begins last, at or before `*offset`, which becomes one within it. */
static const spirv_node *member_at(const spirv_module *module, instruction type, uint64_t *offset)
{
    const spirv_node *member = module->nodes;
    uint64_t start = 0;
    for (instruction at = module->first; at < module->end; at += length_of(at)) {
        if (opcode_of(at) == OP_MEMBER_DECORATE && word_of(at, 1) == word_of(type, 1) &&
            word_of(at, 3) == DECORATION_OFFSET && word_of(at, 4) <= *offset &&
            word_of(at, 4) >= start) {
            start = word_of(at, 4);
            member = node_at(module, type, UINT64_C(2) + word_of(at, 2));
        }
    }
    *offset -= start;
    return member;
}

/* The scalar at `offset`, or the vector that a value of `bytes` would be there. In padding, and in
 * a matrix, whose stride is not known, it has no size. */
static gpurun_parameter value_parameter(const spirv_module *module, const spirv_node *type,
                                        uint64_t offset, uint32_t bytes)
{
    for (int depth = 0; depth < DEEPEST_TYPE && offset < type->value; depth++) {
        const uint32_t opcode = opcode_of(type->definition);
        const spirv_node *element = node_at(module, type->definition, 2);
        const bool whole_vector = opcode == OP_TYPE_VECTOR && !offset && type->value == bytes;
        if (opcode == OP_TYPE_INT || opcode == OP_TYPE_FLOAT || whole_vector) {
            gpurun_parameter declared = scalar_parameter(
                GPURUN_PARAMETER_VALUE, (whole_vector ? element : type)->definition);
            declared.value_bytes = (uint32_t)type->value;
            return declared;
        }
        if (opcode == OP_TYPE_STRUCT) {
            type = member_at(module, type->definition, &offset);
        } else if ((opcode == OP_TYPE_VECTOR || opcode == OP_TYPE_ARRAY) && element->value) {
            offset %= type->array_stride ? type->array_stride : element->value;
            type = element;
        } else {
            break;
        }
    }
    return (gpurun_parameter){.kind = GPURUN_PARAMETER_VALUE};
}

static gpurun_status check_values(const spirv_module *module, const spirv_node *block,
                                  const gpurun_kernel_desc *desc, gpurun_error *error)
{
    gpurun_status status = GPURUN_OK;
    uint64_t end = 0;
    for (uint32_t i = 0; !status && i < desc->arg_count; i++) {
        const uint32_t bytes = desc->args[i].bytes;
        if (desc->args[i].kind != GPURUN_ARG_VALUE)
            continue;
        /* If aligning it would pass over a member, it stands in that member's place. */
        const uint64_t offset = spirv_value_offset(end, bytes);
        gpurun_parameter declared = value_parameter(module, block, end, offset == end ? bytes : 0);
        if (!declared.value_bytes)
            declared = value_parameter(module, block, offset, bytes);
        status = parameter_check(desc, i, declared, error);
        end = offset + bytes;
    }
    return status;
}

gpurun_status spirv_check_parameters(const spirv_module *module, const spirv_interface *interface,
                                     const gpurun_kernel_desc *desc, gpurun_error *error)
{
    if (!parameter_wanted(desc))
        return GPURUN_OK;
    uint32_t buffer_count = 0;
    for (uint32_t i = 0; i < desc->arg_count; i++)
        buffer_count += desc->args[i].kind == GPURUN_ARG_BUFFER;
    member_list *list = calloc(1, sizeof *list);
    if (!list)
        return plugin_no_host_memory(error);
    list->module = module;
    gpurun_status status = GPURUN_OK;
    for (uint32_t i = 0, nth = 0; !status && i < desc->arg_count; i++) {
        if (desc->args[i].kind != GPURUN_ARG_BUFFER)
            continue;
        const uint32_t binding = spirv_binding_of(interface, nth++, buffer_count);
        status = parameter_check(desc, i, binding_parameter(module, binding, list), error);
    }
    free(list);
    for (instruction at = module->first; !status && at < module->end; at += length_of(at))
        if (is_live_variable(module, at) && word_of(at, 3) == CLASS_PUSH_CONSTANT)
            status = check_values(module, pointee_of(module, at), desc, error);
    return status;
}
