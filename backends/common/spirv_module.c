#include "common/spirv_module.h"

#include <stdlib.h>
#include <string.h>

enum { MAGIC = 0x07230203, HEADER_WORDS = 5, MAX_BOUND = 4194303 };

const char *instruction_text(instruction at, uint32_t word)
{
    if (word >= length_of(at))
        return NULL;
    const char *text = (const char *)(at + word);
    return memchr(text, 0, (length_of(at) - word) * sizeof *at) ? text : NULL;
}

/* ---- Indexing ---- */

#define malformed(error, why) plugin_fail(error, GPURUN_COMPILE, "malformed SPIR-V: %s", why)

/* Which word holds the id that the instruction defines, if it is of a kind that we track. */
static uint32_t result_word(uint32_t opcode)
{
    if (opcode >= OP_TYPE_VOID && opcode <= OP_TYPE_FUNCTION)
        return 1;
    const bool is_constant = opcode >= OP_CONSTANT_TRUE && opcode <= OP_SPEC_CONSTANT_OP;
    return is_constant || opcode == OP_FUNCTION || opcode == OP_VARIABLE ? 2 : 0;
}

static void decorate(spirv_module *module, instruction at)
{
    spirv_node *node = node_at(module, at, 1);
    const uint32_t operand = word_of(at, 3);
    switch (word_of(at, 2)) {
    case DECORATION_SPEC_ID:
        node->has_spec_id = true;
        node->spec_id = operand;
        break;
    case DECORATION_BUFFER_BLOCK:
        node->is_buffer_block = true;
        break;
    case DECORATION_ARRAY_STRIDE:
        node->array_stride = operand;
        break;
    case DECORATION_BUILT_IN:
        if (operand == BUILT_IN_WORKGROUP_SIZE)
            module->group_vector = (uint32_t)(node - module->nodes);
        break;
    case DECORATION_BINDING:
        node->binding = operand;
        break;
    case DECORATION_SET:
        node->set = operand;
        break;
    default:
        break;
    }
}

static void decorate_member(spirv_module *module, instruction at)
{
    spirv_node *node = node_at(module, at, 1);
    if (word_of(at, 3) == DECORATION_OFFSET && word_of(at, 4) >= node->last_offset) {
        node->has_offsets = true;
        node->last_member = word_of(at, 2);
        node->last_offset = word_of(at, 4);
    }
}

static gpurun_status index_instruction(spirv_module *module, instruction at, gpurun_error *error)
{
    const uint32_t opcode = opcode_of(at);
    const bool annotates = opcode == OP_DECORATE || opcode == OP_MEMBER_DECORATE;
    const uint32_t word = annotates ? 1 : result_word(opcode);
    if (!word)
        return GPURUN_OK;
    spirv_node *node = node_at(module, at, word);
    if (node == module->nodes)
        return malformed(error, "an id is out of bounds");
    if (opcode == OP_DECORATE)
        decorate(module, at);
    else if (opcode == OP_MEMBER_DECORATE)
        decorate_member(module, at);
    else if (node->definition)
        return malformed(error, "an id is defined twice");
    else
        node->definition = at;
    return GPURUN_OK;
}

static gpurun_status check_functions(const spirv_module *module, gpurun_error *error)
{
    bool in_function = false;
    bool has_memory_model = false;
    for (instruction at = module->first; at < module->end; at += length_of(at)) {
        const uint32_t opcode = opcode_of(at);
        has_memory_model |= opcode == OP_MEMORY_MODEL;
        if (opcode == OP_FUNCTION || opcode == OP_FUNCTION_END) {
            if (in_function == (opcode == OP_FUNCTION))
                return malformed(error, "its functions are not properly nested");
            in_function = !in_function;
        }
        const uint32_t callee = opcode == OP_ENTRY_POINT ? 2 : opcode == OP_FUNCTION_CALL ? 3 : 0;
        if (callee && opcode_of(node_at(module, at, callee)->definition) != OP_FUNCTION)
            return malformed(error, "a function is missing; is the file cut short?");
    }
    if (in_function)
        return malformed(error, "a function has no end; is the file cut short?");
    return has_memory_model ? GPURUN_OK : malformed(error, "it has no memory model");
}

gpurun_status module_index(const void *code, uint64_t bytes, spirv_module *module,
                           gpurun_error *error)
{
    const uint32_t *words = code;
    *module = (spirv_module){0};
    if (bytes < HEADER_WORDS * sizeof *words || words[0] != MAGIC)
        return plugin_fail(error, GPURUN_COMPILE,
                           "not a SPIR-V module: it lacks the header that begins 0x%08x", MAGIC);
    if (bytes % sizeof *words)
        return malformed(error, "its length is not a multiple of 4");
    if (words[3] == 0 || words[3] > MAX_BOUND)
        return malformed(error, "its bound on ids is impossible");
    *module = (spirv_module){.first = words + HEADER_WORDS,
                             .end = words + bytes / sizeof *words,
                             .version = words[1],
                             .bound = words[3],
                             .nodes = calloc(words[3], sizeof(spirv_node))};
    if (!module->nodes)
        return plugin_no_host_memory(error);
    for (instruction at = module->first; at < module->end; at += length_of(at)) {
        if (length_of(at) == 0 || length_of(at) > (size_t)(module->end - at))
            return malformed(error, "an instruction has a wrong length; is the file cut short?");
        gpurun_status status = index_instruction(module, at, error);
        if (status)
            return status;
    }
    return check_functions(module, error);
}

/* A literal may pass for an id. That marks too much, never too little. */
void module_mark_reached(spirv_module *module, uint32_t function)
{
    module->nodes[function].is_reached = true;
    for (bool grew = true; grew;) {
        grew = false;
        bool in_reached = false;
        for (instruction at = module->first; at < module->end; at += length_of(at)) {
            if (opcode_of(at) == OP_FUNCTION)
                in_reached = node_at(module, at, 2)->is_reached;
            for (uint32_t word = 1; in_reached && word < length_of(at); word++) {
                spirv_node *node = node_at(module, at, word);
                grew |= !node->is_reached;
                node->is_reached = true;
            }
        }
    }
}

/* ---- Evaluating ---- */

/* The operations that sizes are made of. Any other gives 0, and so too small a size. */
static uint64_t operate(const spirv_module *module, instruction at)
{
    enum { EXTRACT = 81, U_CONVERT = 113, S_CONVERT = 114, ADD = 128, SUB = 130, MUL = 132 };
    enum { U_DIV = 134, S_DIV = 135, U_MOD = 137, S_MOD = 139, SELECT = 169, EQUAL = 170 };
    enum { NOT_EQUAL = 171, U_GREATER = 172, S_GREATER = 173, U_LESS = 176, S_LESS = 177 };
    enum { SHIFT_RIGHT = 194, SHIFT_RIGHT_SIGNED = 195, SHIFT_LEFT = 196, OR = 197, AND = 199 };
    const uint32_t a = (uint32_t)node_at(module, at, 4)->value;
    const uint32_t b = (uint32_t)node_at(module, at, 5)->value;
    switch (word_of(at, 3)) {
    case EXTRACT:
        return node_at(module, node_at(module, at, 4)->definition, UINT64_C(3) + word_of(at, 5))
            ->value;
    case U_CONVERT:
    case S_CONVERT:
        return a;
    case ADD:
        return a + b;
    case SUB:
        return a - b;
    case MUL:
        return (uint32_t)(a * b);
    case U_DIV:
    case S_DIV:
        return b ? a / b : 0;
    case U_MOD:
    case S_MOD:
        return b ? a % b : 0;
    case SELECT:
        return a ? b : node_at(module, at, 6)->value;
    case EQUAL:
        return a == b;
    case NOT_EQUAL:
        return a != b;
    case U_GREATER:
    case S_GREATER:
        return a > b;
    case U_LESS:
    case S_LESS:
        return a < b;
    case SHIFT_RIGHT:
    case SHIFT_RIGHT_SIGNED:
        return a >> (b & 31);
    case SHIFT_LEFT:
        return a << (b & 31);
    case OR:
        return a | b;
    case AND:
        return a & b;
    default:
        return 0;
    }
}

static uint64_t constant_value(const spirv_module *module, instruction at)
{
    const uint32_t opcode = opcode_of(at);
    if (opcode == OP_CONSTANT || opcode == OP_SPEC_CONSTANT)
        return word_of(at, 3) | (uint64_t)word_of(at, 4) << 32;
    if (opcode == OP_SPEC_CONSTANT_OP)
        return operate(module, at);
    return opcode == OP_CONSTANT_TRUE || opcode == OP_SPEC_CONSTANT_TRUE;
}

/* Sizes stop at 32 bits, which passes every limit and keeps their products in range. */
static uint64_t capped(uint64_t bytes)
{
    return bytes < UINT32_MAX ? bytes : UINT32_MAX;
}

static uint64_t aligned(uint64_t bytes, uint64_t alignment)
{
    return alignment ? capped((bytes + alignment - 1) / alignment * alignment) : bytes;
}

static void lay_out_struct(const spirv_module *module, instruction at, spirv_node *type)
{
    for (uint32_t word = 2; word < length_of(at); word++) {
        const spirv_node *member = node_at(module, at, word);
        type->value = capped(aligned(type->value, member->alignment) + capped(member->value));
        if (member->alignment > type->alignment)
            type->alignment = member->alignment;
    }
    if (type->has_offsets) {
        const spirv_node *last = node_at(module, at, UINT64_C(2) + type->last_member);
        type->value = capped(type->last_offset + capped(last->value));
    }
}

/* By the explicit layout where there is one, else by std430's rules. */
static void lay_out(const spirv_module *module, instruction at, spirv_node *type)
{
    const spirv_node *element = node_at(module, at, 2);
    const uint64_t stride = aligned(capped(element->value), element->alignment);
    const uint64_t count = word_of(at, 3);
    switch (opcode_of(at)) {
    case OP_TYPE_BOOL:
        type->value = type->alignment = 4;
        break;
    case OP_TYPE_INT:
    case OP_TYPE_FLOAT:
        type->value = type->alignment = word_of(at, 2) / 8;
        break;
    case OP_TYPE_VECTOR:
        type->value = capped(stride * count);
        type->alignment = capped(stride * (count == 3 ? 4 : count));
        break;
    case OP_TYPE_MATRIX:
        type->value = capped(stride * count);
        type->alignment = element->alignment;
        break;
    case OP_TYPE_ARRAY:
        type->value = capped((type->array_stride ? type->array_stride : stride) *
                             capped(node_at(module, at, 3)->value));
        type->alignment = element->alignment;
        break;
    case OP_TYPE_STRUCT:
        lay_out_struct(module, at, type);
        break;
    default:
        break;
    }
}

void module_evaluate(spirv_module *module, bool (*overrides)(void *, spirv_node *), void *context)
{
    for (instruction at = module->first; at < module->end; at += length_of(at)) {
        const uint32_t word = result_word(opcode_of(at));
        if (!word)
            continue;
        spirv_node *node = node_at(module, at, word);
        if (word == 1)
            lay_out(module, at, node);
        else if (!overrides(context, node))
            node->value = constant_value(module, at);
    }
}
