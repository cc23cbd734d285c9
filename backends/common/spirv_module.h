/* A SPIR-V module's instructions and ids, indexed so that no lookup can leave the code. */
#ifndef GPURUN_COMMON_SPIRV_MODULE_H
#define GPURUN_COMMON_SPIRV_MODULE_H

#include "common/plugin.h"

enum {
    OP_NAME = 5,
    OP_MEMORY_MODEL = 14,
    OP_ENTRY_POINT = 15,
    OP_EXECUTION_MODE = 16,
    OP_CAPABILITY = 17,
    OP_TYPE_VOID = 19,
    OP_TYPE_BOOL = 20,
    OP_TYPE_INT = 21,
    OP_TYPE_FLOAT = 22,
    OP_TYPE_VECTOR = 23,
    OP_TYPE_MATRIX = 24,
    OP_TYPE_ARRAY = 28,
    OP_TYPE_RUNTIME_ARRAY = 29,
    OP_TYPE_STRUCT = 30,
    OP_TYPE_POINTER = 32,
    OP_TYPE_FUNCTION = 33,
    OP_CONSTANT_TRUE = 41,
    OP_CONSTANT = 43,
    OP_SPEC_CONSTANT_TRUE = 48,
    OP_SPEC_CONSTANT = 50,
    OP_SPEC_CONSTANT_OP = 52,
    OP_FUNCTION = 54,
    OP_FUNCTION_END = 56,
    OP_FUNCTION_CALL = 57,
    OP_VARIABLE = 59,
    OP_DECORATE = 71,
    OP_MEMBER_DECORATE = 72,
    OP_EXECUTION_MODE_ID = 331,
};

enum {
    CLASS_UNIFORM_CONSTANT = 0,
    CLASS_UNIFORM = 2,
    CLASS_WORKGROUP = 4,
    CLASS_PUSH_CONSTANT = 9,
    CLASS_STORAGE_BUFFER = 12,
};

enum {
    DECORATION_SPEC_ID = 1,
    DECORATION_BUFFER_BLOCK = 3,
    DECORATION_ROW_MAJOR = 4,
    DECORATION_ARRAY_STRIDE = 6,
    DECORATION_MATRIX_STRIDE = 7,
    DECORATION_BUILT_IN = 11,
    DECORATION_BINDING = 33,
    DECORATION_SET = 34,
    DECORATION_OFFSET = 35,
    BUILT_IN_WORKGROUP_SIZE = 25,
};

/* A pointer to an instruction's first word. */
typedef const uint32_t *instruction;

/* What is known of an id. Only types, constants, variables and functions have a definition. */
typedef struct spirv_node {
    instruction definition;
    bool has_spec_id, is_buffer_block, has_offsets, is_reached;
    uint32_t spec_id, set, binding, array_stride;
    uint32_t last_member, last_offset; /* of a struct with explicit offsets */
    uint64_t value;                    /* a constant's bits, or a type's bytes */
    uint64_t alignment;
} spirv_node;

typedef struct spirv_module {
    instruction first, end;
    uint32_t version;
    uint32_t bound;
    spirv_node *nodes;     /* node 0 stands for every id that is out of bounds */
    uint32_t group_vector; /* the id of the WorkgroupSize built-in, or 0 */
} spirv_module;

/* Checks the structure. The caller frees `nodes`, whatever the result. */
gpurun_status module_index(const void *code, uint64_t bytes, spirv_module *module,
                           gpurun_error *error);
/* Works out each constant's value and each type's size, in the order of definition. A
 * specialization constant that `overrides` says is set keeps the value that its node has. */
void module_evaluate(spirv_module *module, bool (*overrides)(void *, spirv_node *), void *context);
/* Sets `is_reached` on all that the function, or any that it calls, may mention. */
void module_mark_reached(spirv_module *module, uint32_t function);
/* The text that begins at that word, or NULL if it has no end. */
const char *instruction_text(instruction at, uint32_t word);

static inline uint32_t opcode_of(instruction at)
{
    return at ? *at & 0xffff : 0;
}

static inline uint32_t length_of(instruction at)
{
    return at ? *at >> 16 : 0;
}

/* 0 past the instruction's end. */
static inline uint32_t word_of(instruction at, uint64_t word)
{
    return word < length_of(at) ? at[word] : 0;
}

/* The node of the id in that word. */
static inline spirv_node *node_at(const spirv_module *module, instruction at, uint64_t word)
{
    const uint32_t id = word_of(at, word);
    return &module->nodes[id < module->bound ? id : 0];
}

#endif
