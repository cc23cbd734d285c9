/* lavapipe has one allowance of iterations for all of a thread's loops, and once it is spent every
 * loop ends after its first turn. So the entry point is wrapped in one that does this:
 *
 *     kernel();
 *     uint turns = 3 + (count & 1), done = 0;    // a number that the compiler can't unroll by
 *     do done++; while (done < turns);
 *     atomicAdd(count, done == turns ? 1 : 0);
 */
#include "common/spirv_count.h"

#include "common/spirv_module.h"

#include <stdlib.h>
#include <string.h>

enum {
    CODE_LOAD = 61,
    CODE_ACCESS_CHAIN = 65,
    CODE_ADD = 128,
    CODE_SELECT = 169,
    CODE_EQUAL = 170,
    CODE_LESS = 176,
    CODE_AND = 199,
    CODE_ATOMIC_ADD = 234,
    CODE_PHI = 245,
    CODE_LOOP_MERGE = 246,
    CODE_LABEL = 248,
    CODE_BRANCH = 249,
    CODE_BRANCH_IF = 250,
    CODE_RETURN = 253,
};
enum { AS_BLOCK = 2, AS_BUFFER_BLOCK = 3, AT_BINDING = 33, IN_SET = 34, AT_OFFSET = 35 };
enum { UNIFORM_CLASS = 2, STORAGE_BUFFER_CLASS = 12, DONT_UNROLL = 2 };
enum { HEADER_WORDS = 5, BOUND_WORD = 3, MOST_ADDED_WORDS = 256 };

typedef struct rewrite {
    uint32_t *words;
    size_t length;
    uint32_t bound;
    bool lists_buffers; /* from SPIR-V 1.4, an entry point names all that it uses */
    uint32_t entry, kernel, void_type, function_type;
    uint32_t uint_type, bool_type, block, count, word_pointer, zero, one, three;
} rewrite;

static void put(rewrite *out, uint32_t opcode, const uint32_t *operands, size_t count)
{
    out->words[out->length++] = (uint32_t)(count + 1) << 16 | opcode;
    memcpy(out->words + out->length, operands, count * sizeof *operands);
    out->length += count;
}

#define PUT(out, opcode, ...)                                                                      \
    put(out, opcode, (const uint32_t[]){__VA_ARGS__},                                              \
        sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))

/* Puts an instruction with a typed result, and yields the result's id. */
#define VALUE(out, opcode, type, ...)                                                              \
    (PUT(out, opcode, type, (out)->bound, __VA_ARGS__), (out)->bound++)

static void put_decorations(rewrite *out, uint32_t binding)
{
    PUT(out, OP_DECORATE, out->block, out->lists_buffers ? AS_BLOCK : AS_BUFFER_BLOCK);
    PUT(out, OP_MEMBER_DECORATE, out->block, 0, AT_OFFSET, 0);
    PUT(out, OP_DECORATE, out->count, IN_SET, 0);
    PUT(out, OP_DECORATE, out->count, AT_BINDING, binding);
}

static void put_globals(rewrite *out)
{
    /* A scalar type may be declared only once. */
    if (!out->uint_type) {
        out->uint_type = out->bound++;
        PUT(out, OP_TYPE_INT, out->uint_type, 32, 0);
    }
    if (!out->bool_type) {
        out->bool_type = out->bound++;
        PUT(out, OP_TYPE_BOOL, out->bool_type);
    }
    const uint32_t class = out->lists_buffers ? STORAGE_BUFFER_CLASS : UNIFORM_CLASS;
    const uint32_t block_pointer = out->bound++;
    out->word_pointer = out->bound++;
    PUT(out, OP_TYPE_STRUCT, out->block, out->uint_type);
    PUT(out, OP_TYPE_POINTER, block_pointer, class, out->block);
    PUT(out, OP_TYPE_POINTER, out->word_pointer, class, out->uint_type);
    PUT(out, OP_VARIABLE, block_pointer, out->count, class);
    out->zero = VALUE(out, OP_CONSTANT, out->uint_type, 0);
    out->one = VALUE(out, OP_CONSTANT, out->uint_type, 1);
    out->three = VALUE(out, OP_CONSTANT, out->uint_type, 3);
}

static void put_wrapper(rewrite *out)
{
    const uint32_t start = out->bound++;
    const uint32_t head = out->bound++;
    const uint32_t turn = out->bound++;
    const uint32_t end = out->bound++;
    const uint32_t done = out->bound++;
    PUT(out, OP_FUNCTION, out->void_type, out->entry, 0, out->function_type);
    PUT(out, CODE_LABEL, start);
    (void)VALUE(out, OP_FUNCTION_CALL, out->void_type, out->kernel);
    const uint32_t word = VALUE(out, CODE_ACCESS_CHAIN, out->word_pointer, out->count, out->zero);
    const uint32_t count = VALUE(out, CODE_LOAD, out->uint_type, word);
    const uint32_t odd = VALUE(out, CODE_AND, out->uint_type, count, out->one);
    const uint32_t turns = VALUE(out, CODE_ADD, out->uint_type, odd, out->three);
    PUT(out, CODE_BRANCH, head);

    PUT(out, CODE_LABEL, head);
    const uint32_t before = VALUE(out, CODE_PHI, out->uint_type, out->zero, start, done, turn);
    PUT(out, CODE_LOOP_MERGE, end, turn, DONT_UNROLL);
    PUT(out, CODE_BRANCH, turn);
    PUT(out, CODE_LABEL, turn);
    PUT(out, CODE_ADD, out->uint_type, done, before, out->one);
    const uint32_t more = VALUE(out, CODE_LESS, out->bool_type, done, turns);
    PUT(out, CODE_BRANCH_IF, more, head, end);

    PUT(out, CODE_LABEL, end);
    const uint32_t whole = VALUE(out, CODE_EQUAL, out->bool_type, done, turns);
    const uint32_t score = VALUE(out, CODE_SELECT, out->uint_type, whole, out->one, out->zero);
    /* Scope 1 is the device, and semantics 0 are relaxed. */
    (void)VALUE(out, CODE_ATOMIC_ADD, out->uint_type, word, out->one, out->zero, score);
    out->words[out->length++] = 1U << 16 | CODE_RETURN;
    out->words[out->length++] = 1U << 16 | OP_FUNCTION_END;
}

/* The wrapper takes over the entry point's id, and with it the execution modes. */
static void copy_instruction(rewrite *out, instruction at, instruction entry_point)
{
    uint32_t *copy = memcpy(out->words + out->length, at, length_of(at) * sizeof *at);
    out->length += length_of(at);
    if (at == entry_point && out->lists_buffers) {
        *copy += 1U << 16;
        out->words[out->length++] = out->count;
    } else if (opcode_of(at) == OP_TYPE_BOOL) {
        out->bool_type = word_of(at, 1);
    } else if (opcode_of(at) == OP_TYPE_INT && word_of(at, 2) == 32 && word_of(at, 3) == 0) {
        out->uint_type = word_of(at, 1);
    } else if (opcode_of(at) == OP_FUNCTION && word_of(at, 2) == out->entry) {
        out->void_type = word_of(at, 1);
        out->function_type = word_of(at, 4);
        copy[2] = out->kernel;
    }
}

/* The last buffer's, whichever way spirv_binding_of numbers them. */
static uint32_t free_binding(const gpurun_kernel_desc *own, const spirv_interface *shader)
{
    const uint32_t buffers = plugin_count_args(own->args, own->arg_count, GPURUN_ARG_BUFFER);
    const uint32_t after =
        shader->binding_count ? shader->bindings[shader->binding_count - 1] + 1 : 0;
    return after > buffers ? after : buffers;
}

/* The caller frees `*code`. */
static gpurun_status count_finished(const gpurun_kernel_desc *desc, uint32_t **code,
                                    uint64_t *code_bytes, gpurun_error *error)
{
    gpurun_kernel_desc own = *desc;
    own.arg_count -= own.arg_count > 0;
    spirv_interface shader;
    const gpurun_status status = spirv_reflect(&own, &shader, error);
    if (status)
        return status;
    const uint32_t *words = desc->code;
    const size_t length = desc->code_bytes / sizeof *words;
    /* Its name begins at its fourth word. */
    instruction entry_point = (instruction)(const void *)shader.entry - 3;
    rewrite out = {.words = malloc((length + MOST_ADDED_WORDS) * sizeof *words),
                   .length = HEADER_WORDS,
                   .bound = words[BOUND_WORD],
                   .lists_buffers = shader.version >= 0x10400,
                   .entry = word_of(entry_point, 2)};
    if (!out.words)
        return plugin_no_host_memory(error);
    memcpy(out.words, words, HEADER_WORDS * sizeof *words);
    out.kernel = out.bound++;
    out.block = out.bound++;
    out.count = out.bound++;
    bool decorated = false;
    for (instruction at = words + HEADER_WORDS; at < words + length; at += length_of(at)) {
        if (!decorated && opcode_of(at) >= OP_TYPE_VOID && opcode_of(at) <= OP_TYPE_FUNCTION) {
            put_decorations(&out, free_binding(&own, &shader));
            decorated = true;
        }
        if (opcode_of(at) == OP_FUNCTION && !out.word_pointer)
            put_globals(&out);
        copy_instruction(&out, at, entry_point);
    }
    put_wrapper(&out);
    out.words[BOUND_WORD] = out.bound;
    *code = out.words;
    *code_bytes = out.length * sizeof *words;
    return GPURUN_OK;
}

gpurun_status spirv_build(spirv_builder *build, gpurun_device *device,
                          const gpurun_kernel_desc *desc, gpurun_kernel *kernel,
                          gpurun_error *error)
{
    if (!(desc->flags & GPURUN_KERNEL_COUNT_FINISHED))
        return build(device, desc, kernel, error);
    gpurun_kernel_desc counting = *desc;
    uint32_t *code = NULL;
    gpurun_status status = count_finished(desc, &code, &counting.code_bytes, error);
    counting.code = code;
    if (!status)
        status = build(device, &counting, kernel, error);
    free(code);
    return status;
}
