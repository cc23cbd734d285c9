/* A step of the build: link_matrices IN OUT finishes the SPIR-V that matrices.glsl leads to.
 *
 * OpTypeCooperativeMatrixKHR takes the ids of a type and of four constants, but before version 12.3
 * glslang can give it only numbers. This declares what each number stands for, and puts its id. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { HEADER_WORDS = 5, BOUND = 3, MAX_WORDS = 1 << 20 };
enum { OP_TYPE_INT = 21, OP_TYPE_FLOAT = 22, OP_CONSTANT = 43, OP_TYPE_MATRIX = 4456 };
enum { MATRIX_WORDS = 7, SCALAR_WORDS = 4 };

#define FIRST_WORD(length, opcode) ((uint32_t)(length) << 16 | (opcode))

/* In the order of the numbers in matrices.glsl. The second word is for the id. */
enum { U32, F32, I32, F16, BF16, I8, SCALAR_COUNT };
static uint32_t scalars[SCALAR_COUNT][SCALAR_WORDS] = {
    [U32] = {FIRST_WORD(4, OP_TYPE_INT), 0, 32, 0},
    [F32] = {FIRST_WORD(3, OP_TYPE_FLOAT), 0, 32},
    [I32] = {FIRST_WORD(4, OP_TYPE_INT), 0, 32, 1},
    [F16] = {FIRST_WORD(3, OP_TYPE_FLOAT), 0, 16},
    [BF16] = {FIRST_WORD(4, OP_TYPE_FLOAT), 0, 16, 0},
    [I8] = {FIRST_WORD(4, OP_TYPE_INT), 0, 8, 1},
};
static bool is_written[SCALAR_COUNT];
static uint32_t module[MAX_WORDS];

static uint32_t length_of(const uint32_t *instruction)
{
    return *instruction >> 16;
}

static void put(const uint32_t *instruction, FILE *out)
{
    fwrite(instruction, sizeof *instruction, length_of(instruction), out);
}

/* The one that it declares, or SCALAR_COUNT. */
static size_t scalar_of(const uint32_t *instruction)
{
    size_t i = 0;
    while (i < SCALAR_COUNT && (scalars[i][0] != *instruction ||
                                memcmp(scalars[i] + 2, instruction + 2,
                                       (length_of(instruction) - 2) * sizeof(uint32_t)) != 0))
        i++;
    return i;
}

/* Yields its id. A scalar type may be declared only once, so the module's own is moved up. */
static uint32_t put_scalar(size_t scalar, FILE *out)
{
    if (!scalars[scalar][1])
        scalars[scalar][1] = module[BOUND]++;
    if (!is_written[scalar])
        put(scalars[scalar], out);
    is_written[scalar] = true;
    return scalars[scalar][1];
}

static void put_matrix(uint32_t *matrix, FILE *out)
{
    matrix[2] = put_scalar(matrix[2], out);
    for (size_t i = 3; i < MATRIX_WORDS; i++) {
        const uint32_t type = put_scalar(U32, out), id = module[BOUND]++;
        put((const uint32_t[]){FIRST_WORD(4, OP_CONSTANT), type, id, matrix[i]}, out);
        matrix[i] = id;
    }
    put(matrix, out);
}

static bool link_module(const uint32_t *end, FILE *out)
{
    for (const uint32_t *at = module + HEADER_WORDS; at < end; at += length_of(at)) {
        if (length_of(at) == 0 || length_of(at) > end - at)
            return false;
        if (scalar_of(at) < SCALAR_COUNT)
            scalars[scalar_of(at)][1] = at[1];
    }
    if (fseek(out, HEADER_WORDS * sizeof *module, SEEK_SET) != 0)
        return false;
    for (uint32_t *at = module + HEADER_WORDS; at < end; at += length_of(at)) {
        const bool is_matrix = *at == FIRST_WORD(MATRIX_WORDS, OP_TYPE_MATRIX);
        if (is_matrix && at[2] >= SCALAR_COUNT)
            return false;
        if (is_matrix)
            put_matrix(at, out);
        else if (scalar_of(at) < SCALAR_COUNT)
            put_scalar(scalar_of(at), out);
        else
            put(at, out);
    }
    return fseek(out, 0, SEEK_SET) == 0 &&
           fwrite(module, sizeof *module, HEADER_WORDS, out) == HEADER_WORDS && !ferror(out);
}

int main(int argc, char **argv)
{
    FILE *in = argc == 3 ? fopen(argv[1], "rbe") : NULL;
    const size_t words = in ? fread(module, sizeof *module, MAX_WORDS, in) : 0;
    if (in)
        fclose(in);
    FILE *out = words > HEADER_WORDS && words < MAX_WORDS ? fopen(argv[2], "wbe") : NULL;
    const bool linked = out && link_module(module + words, out);
    if (out && fclose(out) == 0 && linked)
        return 0;
    fputs("link_matrices IN OUT: can't read IN as SPIR-V, or can't write OUT\n", stderr);
    return 1;
}
