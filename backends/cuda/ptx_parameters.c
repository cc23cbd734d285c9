/* What PTX tells of a kernel's parameters. It declares a pointer as a 64-bit integer, so the body
 * is read too, for which of them become addresses and what is loaded and stored there. */
#include "compile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPACE " \t\r\n"
#define BETWEEN_WORDS SPACE ",[]{}()+"

enum { MOST_WORDS = 12, MOST_REGISTERS = 4096 };

/* A register that holds a parameter, or an address made from it. */
typedef struct holder {
    const char *name;
    uint32_t index;
    bool is_address;
} holder;

typedef struct ptx_kernel {
    gpurun_parameter *declared;
    const char **names;
    bool *mixed; /* it is accessed as an integer, or as floats of two sizes */
    uint32_t count;
    holder holders[MOST_REGISTERS];
    size_t holder_count;
} ptx_kernel;

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* The bytes of a type such as .f32 that ends the word, and its letter; else 0. */
static uint32_t type_bytes(const char *word, char *letter)
{
    const char *dot = strrchr(word, '.');
    if (!dot || !dot[1] || !strchr("bfsu", dot[1]))
        return 0;
    char *end;
    const uint32_t bits = (uint32_t)strtoul(dot + 2, &end, 10);
    *letter = dot[1];
    return *end ? 0 : bits / 8;
}

static void read_parameter(char *text, gpurun_parameter *declared, const char **name)
{
    char *bracket = strchr(text, '[');
    const uint32_t elements = bracket ? (uint32_t)strtoul(bracket + 1, NULL, 0) : 1;
    if (bracket)
        *bracket = '\0';
    const bool is_pointer = strstr(text, ".ptr");
    const bool is_opaque =
        strstr(text, ".texref") || strstr(text, ".samplerref") || strstr(text, ".surfref");
    char letter = 0;
    uint32_t bytes = 0;
    char *rest = NULL;
    for (char *word; (word = strtok_r(rest ? NULL : text, SPACE, &rest)); *name = word)
        bytes = bytes ? bytes : type_bytes(word, &letter);

    *declared = (gpurun_parameter){.value_bytes = bytes * elements};
    if (!bracket && !is_pointer && bytes && letter != 'b') {
        /* Compilers write .u32 for an int. */
        declared->number = letter == 'f' ? GPURUN_NUMBER_FLOAT : GPURUN_NUMBER_INTEGER;
        declared->number_bytes = bytes;
    }
    if (is_opaque || is_pointer)
        declared->kind = is_opaque ? GPURUN_PARAMETER_OPAQUE : GPURUN_PARAMETER_BUFFER;
    else if (bytes && (declared->value_bytes != 8 || letter == 'f'))
        declared->kind = GPURUN_PARAMETER_VALUE;
}

static holder *holder_named(ptx_kernel *kernel, const char *name)
{
    for (size_t i = 0; i < kernel->holder_count; i++)
        if (strcmp(kernel->holders[i].name, name) == 0)
            return &kernel->holders[i];
    return NULL;
}

/* `from` is NULL if the register now holds something else. */
static void assign(ptx_kernel *kernel, const char *name, const holder *from)
{
    const holder value = from ? (holder){name, from->index, from->is_address} : (holder){0};
    holder *known = holder_named(kernel, name);
    if (from && known)
        *known = value;
    else if (known)
        *known = kernel->holders[--kernel->holder_count];
    else if (from && kernel->holder_count < MOST_REGISTERS)
        kernel->holders[kernel->holder_count++] = value;
}

static void take_as_address(ptx_kernel *kernel, uint32_t index)
{
    gpurun_parameter *declared = &kernel->declared[index];
    if (declared->kind != GPURUN_PARAMETER_BUFFER)
        *declared = (gpurun_parameter){.kind = GPURUN_PARAMETER_BUFFER, .value_bytes = 8};
}

/* Compilers copy any data as integers, so only floats tell. */
static void note_access(ptx_kernel *kernel, uint32_t index, const char *operation)
{
    gpurun_parameter *declared = &kernel->declared[index];
    char letter = 0;
    const uint32_t bytes = type_bytes(operation, &letter);
    kernel->mixed[index] |=
        letter != 'f' || !bytes || (declared->number_bytes && declared->number_bytes != bytes);
    declared->number = kernel->mixed[index] ? GPURUN_NUMBER_UNKNOWN : GPURUN_NUMBER_FLOAT;
    declared->number_bytes = bytes;
    declared->flags = GPURUN_PARAMETER_INFERRED;
}

static const holder *loaded_parameter(const ptx_kernel *kernel, const char *name, holder *loaded)
{
    for (uint32_t i = 0; i < kernel->count; i++) {
        const gpurun_parameter *declared = &kernel->declared[i];
        if (kernel->names[i] && strcmp(kernel->names[i], name) == 0 && declared->value_bytes == 8) {
            *loaded = (holder){.index = i, .is_address = declared->kind == GPURUN_PARAMETER_BUFFER};
            return loaded;
        }
    }
    return NULL;
}

/* What the first operand holds after the instruction, or NULL. */
static const holder *result_of(ptx_kernel *kernel, char *const *words, size_t count, holder *made)
{
    const holder *source = holder_named(kernel, words[2]);
    if (starts_with(words[0], "ld.param") && count == 3)
        return loaded_parameter(kernel, words[2], made);
    if (starts_with(words[0], "mov.") && count == 3)
        return source;
    if (starts_with(words[0], "cvta.to.global") && source) {
        take_as_address(kernel, source->index);
        *made = (holder){.index = source->index, .is_address = true};
        return made;
    }
    const holder *last = holder_named(kernel, words[count - 1]);
    if (starts_with(words[0], "add.") && source && source->is_address)
        return source;
    const bool adds = starts_with(words[0], "add.") || starts_with(words[0], "mad.");
    return adds && last && last->is_address ? last : NULL;
}

/* A texture or surface object is declared as a 64-bit integer too. */
static bool uses_image(const char *operation)
{
    static const char *const starts[] = {"tex.",  "tld4.",  "txq.", "suld.",
                                         "sust.", "sured.", "suq."};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (starts_with(operation, starts[i]))
            return true;
    return false;
}

static void read_statement(ptx_kernel *kernel, char *text)
{
    const char *bracket = strchr(text, '[');
    char *words[MOST_WORDS];
    const char *address = NULL;
    size_t count = 0;
    char *rest = NULL;
    for (char *word;
         count < MOST_WORDS && (word = strtok_r(rest ? NULL : text, BETWEEN_WORDS, &rest));) {
        if (count == 0 && (*word == '@' || word[strlen(word) - 1] == ':'))
            continue;
        if (bracket && word > bracket && !address)
            address = word;
        words[count++] = word;
    }
    if (count < 3)
        return;
    const bool stores = starts_with(words[0], "st.") || starts_with(words[0], "red.");
    const bool loads = starts_with(words[0], "ld.") || starts_with(words[0], "atom.");
    const holder *base = address && (loads || stores) ? holder_named(kernel, address) : NULL;
    if (base && base->is_address)
        note_access(kernel, base->index, words[0]);
    const holder *handle = address && uses_image(words[0]) ? holder_named(kernel, address) : NULL;
    if (handle && !handle->is_address)
        kernel->declared[handle->index] = (gpurun_parameter){.kind = GPURUN_PARAMETER_OPAQUE};
    holder made;
    if (!stores && !starts_with(words[0], "sust.") && !starts_with(words[0], "sured."))
        assign(kernel, words[1], result_of(kernel, words, count, &made));
}

/* The kernel's text to the end of its body, with spaces for comments and for .loc lines, which
 * have no semicolon. */
static char *copy_kernel(const char *text)
{
    char *copy = strdup(text);
    int depth = 0;
    for (char *c = copy; c && *c; c++) {
        const char *close = starts_with(c, "/*") ? strstr(c, "*/") : NULL;
        if (close)
            memset(c, ' ', (size_t)(close + 2 - c));
        else if (starts_with(c, "//") || (starts_with(c, ".loc") && strchr(SPACE, c[4])))
            memset(c, ' ', strcspn(c, "\n"));
        depth += (*c == '{') - (*c == '}');
        if (*c == '}' && depth == 0)
            c[1] = '\0';
    }
    return copy;
}

static void read_kernel(ptx_kernel *kernel, char *text)
{
    char *list = strchr(text, '(');
    char *body = list ? strchr(list++, ')') : NULL;
    if (!body)
        return;
    *body++ = '\0';
    for (uint32_t i = 0; list && i < kernel->count; i++)
        read_parameter(strsep(&list, ","), &kernel->declared[i], &kernel->names[i]);
    for (body = strchr(body, '{'); body;)
        read_statement(kernel, strsep(&body, ";"));
}

bool ptx_read_parameters(const char *after_name, uint32_t count, gpurun_parameter *declared)
{
    ptx_kernel *kernel = calloc(1, sizeof *kernel);
    const char **names = (const char **)calloc(count, sizeof *names);
    bool *mixed = calloc(count, sizeof *mixed);
    char *text = copy_kernel(after_name);
    const bool ok = kernel && names && mixed && text;
    if (ok) {
        kernel->declared = declared;
        kernel->names = names;
        kernel->mixed = mixed;
        kernel->count = count;
        read_kernel(kernel, text);
    }
    free(text);
    free(mixed);
    free((void *)names);
    free(kernel);
    return ok;
}
