/* Reads the few facts from PTX that the driver doesn't tell. */
#include "compile.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPACE " \t\r\n"

typedef struct word {
    const char *text;
    size_t length;
} word;

static bool is_word(word candidate, const char *text, size_t length)
{
    return candidate.length == length && memcmp(candidate.text, text, length) == 0;
}

/* The next character that is not in a comment. */
static const char *advance(const char *c)
{
    if (strncmp(c, "//", 2) == 0)
        return c + strcspn(c, "\n");
    if (strncmp(c, "/*", 2) != 0)
        return c + 1;
    const char *end = strstr(c + 2, "*/");
    return end ? end + 2 : c + strlen(c);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Moves `*at` past the name of the next kernel. */
static bool next_entry(const char **at, word *name)
{
    for (const char *c = *at; *c; c = advance(c)) {
        if (starts_with(c, ".entry") && isspace((unsigned char)c[6])) {
            name->text = c + 6 + strspn(c + 6, SPACE);
            name->length = strcspn(name->text, SPACE "({");
            *at = name->text + name->length;
            return true;
        }
    }
    return false;
}

/* A C++ symbol is _Z and a length with a name, or _ZN and one such pair for each namespace and for
 * the function. Writes "space::name"; any other symbol is written as it is. */
static void plain_name(word symbol, char *out, size_t capacity)
{
    snprintf(out, capacity, "%.*s", (int)symbol.length, symbol.text);
    if (symbol.length < 4 || strncmp(symbol.text, "_Z", 2) != 0)
        return;
    const bool nested = symbol.text[2] == 'N';
    const char *c = symbol.text + (nested ? 3 : 2);
    const char *end = symbol.text + symbol.length;
    size_t used = 0;
    do {
        c += *c == 'L'; /* static */
        char *part = NULL;
        const size_t length = isdigit((unsigned char)*c) ? strtoul(c, &part, 10) : 0;
        if (!length || length > (size_t)(end - part) || used + length + 3 > capacity)
            return;
        used += (size_t)snprintf(out + used, capacity - used, "%s%.*s", used ? "::" : "",
                                 (int)length, part);
        c = part + length;
    } while (nested && c < end);
}

void ptx_plain_name(const char *symbol, char *out, size_t capacity)
{
    plain_name((word){symbol, strlen(symbol)}, out, capacity);
}

/* Whether `wanted` is the plain name, with or without its namespaces. */
static bool names(const char *plain, const char *wanted, size_t wanted_length)
{
    const size_t length = strlen(plain);
    return length >= wanted_length &&
           memcmp(plain + length - wanted_length, wanted, wanted_length) == 0 &&
           (length == wanted_length || plain[length - wanted_length - 1] == ':');
}

static void append(char *list, size_t capacity, word item)
{
    const size_t used = strlen(list);
    snprintf(list + used, capacity - used, "%s%.*s", used ? ", " : "", (int)item.length, item.text);
}

gpurun_status ptx_find_entry(const char *ptx, const char *name, char **symbol, gpurun_error *error)
{
    char all[512] = "", matching[512] = "";
    size_t matches = 0;
    word found = {0};
    for (word entry; next_entry(&ptx, &entry);) {
        if (is_word(entry, name, strlen(name))) {
            found = entry;
            matches = 1;
            break;
        }
        char plain[256];
        plain_name(entry, plain, sizeof plain);
        append(all, sizeof all, (word){plain, strlen(plain)});
        if (names(plain, name, strlen(name))) {
            append(matching, sizeof matching, entry);
            found = entry;
            matches++;
        }
    }
    if (matches == 0)
        return plugin_fail(error, GPURUN_COMPILE, "there is no kernel named '%s'; the code has %s",
                           name, *all ? all : "none");
    if (matches > 1)
        return plugin_fail(error, GPURUN_COMPILE,
                           "%zu kernels are named '%s'; give one of these as the entry: %s",
                           matches, name, matching);
    *symbol = strndup(found.text, found.length);
    return *symbol ? GPURUN_OK : plugin_no_host_memory(error);
}

static void read_shape(const char *c, uint32_t shape[3])
{
    shape[0] = shape[1] = shape[2] = 1;
    for (int axis = 0; axis < 3; axis++) {
        char *end = NULL;
        shape[axis] = (uint32_t)strtoul(c, &end, 0);
        c = end + strspn(end, SPACE);
        if (*c++ != ',')
            return;
    }
}

ptx_header ptx_header_of(const char *ptx, const char *symbol)
{
    ptx_header header = {0};
    word entry;
    do {
        if (!next_entry(&ptx, &entry))
            return header;
    } while (!is_word(entry, symbol, strlen(symbol)));
    header.text = ptx;
    for (const char *c = ptx; *c && *c != '{'; c = advance(c)) {
        if (starts_with(c, ".param"))
            header.param_count++;
        else if (starts_with(c, ".reqntid"))
            read_shape(c + strlen(".reqntid"), header.group);
    }
    return header;
}
