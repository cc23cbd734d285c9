#include "suites/kernel/argument.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "base/ascii.h"
#include "suites/kernel/expression.h"

#include <string.h>

/* Leaves room for guards, and for sums of sizes, in 63 bits. */
#define MOST_BUFFER_BYTES (UINT64_C(1) << 60)

/* Takes the word at `*at`, which may be empty. The caller frees it. */
static char *take_word(const char **at)
{
    const char *start = ascii_skip_spaces(*at);
    const char *end = start;
    while (ascii_is_word(*end))
        end++;
    *at = ascii_skip_spaces(end);
    return ascii_trimmed(start, (size_t)(end - start));
}

static bool refuse_word(const char *what, const char *word, const char *words, value_error *why)
{
    char *hint = nearest_hint(word, words);
    value_error_set(why, QUOTED " is no %s; %s", word, what, hint);
    free(hint);
    return false;
}

/* [a], [a, b] or [a][b]. */
static bool read_count(const char **at, const json_t *names, unsigned lanes, argument *arg,
                       value_error *why)
{
    if (**at != '[')
        return value_refuse(why, "a buffer needs its number of elements, as in %s[size]",
                            arg->type->name);
    for (arg->count = lanes; **at == '[';) {
        size_t length = strcspn(*at + 1, "]");
        if (!(*at)[1 + length])
            return value_refuse(why, "unclosed bracket in " QUOTED, *at);
        char *tuple = text_format("(%.*s)", (int)length, *at + 1);
        uint64_t extents[3];
        bool ok = expression_extents(tuple, names, extents, why);
        free(tuple);
        if (!ok)
            return false;
        arg->count = size_mul(size_mul(arg->count, extents[0]), size_mul(extents[1], extents[2]));
        *at = ascii_skip_spaces(*at + length + 2);
    }
    uint64_t most = arg->role == ROLE_LOCAL ? UINT32_MAX : MOST_BUFFER_BYTES;
    return size_mul(arg->count, arg->type->block_bytes) <= most ||
           value_refuse(why, "its size in bytes overflows");
}

static bool take_path(const char *text, argument *arg)
{
    char *path = ascii_unquoted(text, strlen(text));
    const char *dot = strrchr(path, '.');
    if (!dot || !(ascii_same(dot, ".npy") || ascii_same(dot, ".npz"))) {
        free(path);
        return false;
    }
    arg->fill = FILL_FILE;
    arg->path = path;
    return true;
}

static bool read_fill(const char *text, const json_t *names, argument *arg, value_error *why)
{
    if (take_path(text, arg))
        return true;
    const char *rest = text;
    char *word = ascii_to_lower(take_word(&rest));
    const char *value = NULL;
    arg->fill = FILL_VALUE;
    if (!*text || (text_equal(word, "random") && (!*rest || *rest == '('))) {
        arg->fill = FILL_RANDOM;
        value = *rest ? rest : arg->type->kind == 'f' ? "1" : "100";
    } else if (text_equal(word, "fill") && *rest == '(') {
        value = rest;
    } else if (text_has_word("zeros zero ones index", word) && !*rest) {
        arg->fill = text_equal(word, "index") ? FILL_INDEX : FILL_VALUE;
        value = text_equal(word, "ones") ? "1" : "0";
    }
    free(word);
    if (!value)
        return refuse_word("way to fill a buffer", text,
                           "random random(LIMIT) zeros ones fill(VALUE) index FILE.npy", why);
    if (!number_read(value, names, arg->type, arg->value, why))
        return false;
    return arg->fill != FILL_RANDOM || element_get(arg->type, arg->value) > 0 ||
           value_refuse(why, "the limit of " QUOTED " must be above zero", text);
}

static bool read_compound(const char *text, const json_t *names, argument *arg, value_error *why)
{
    arg->type = element_named("u8");
    arg->fill = FILL_COMPOUND;
    if (!compound_read(text, names, &arg->whole, why))
        return false;
    /* Room for any language's layout, and for a uniform block's rounding. */
    compound_layout longest = compound_lay_out(&arg->whole, "opencl-c");
    arg->count = size_round_up(longest.bytes, 16);
    free(longest.numbers);
    return true;
}

static bool read_buffer(const char *text, const json_t *names, argument *arg, value_error *why)
{
    const char *rest = text;
    char *word = take_word(&rest);
    unsigned lanes;
    arg->type = type_spelt(word, names, &lanes);
    const bool is_filled = arg->role == ROLE_IN || arg->role == ROLE_INOUT;
    const bool is_file = !(arg->type && *rest == '[') && is_filled && take_path(text, arg);
    const bool is_compound = !is_file && *rest == '(' && (ascii_same(word, "struct") || lanes > 1);
    const bool known = is_file || is_compound ||
                       (arg->type && (names || *rest == '[' || element_named(word))) ||
                       refuse_word("type", word, ELEMENT_NAMES, why);
    free(word);
    if (is_file)
        arg->type = NULL;
    if (is_file || !known)
        return known;
    if (is_compound)
        return arg->role == ROLE_IN
                   ? read_compound(text, names, arg, why)
                   : value_refuse(why, "only an in buffer can be a struct or a vector");
    if (lanes == 3)
        return value_refuse(why,
                            "languages differ in the size of a vector of three: write %s[N, 3] or "
                            "%s[N, 4]",
                            arg->type->name, arg->type->name);
    if (!read_count(&rest, names, lanes, arg, why))
        return false;
    if (is_filled)
        return read_fill(rest, names, arg, why);
    return !*rest || value_refuse(why,
                                  QUOTED " follows the size, but only an in or inout buffer "
                                         "is filled",
                                  rest);
}

static const char *const roles[] = {
    [ROLE_IN] = "in", [ROLE_OUT] = "out", [ROLE_INOUT] = "inout", [ROLE_LOCAL] = "local"};

const char *argument_role_name(argument_role role)
{
    return roles[role];
}

static bool read_scalar(const char *text, const json_t *names, argument *arg, value_error *why)
{
    const char *rest = text;
    char *word = take_word(&rest);
    unsigned lanes;
    arg->type = type_spelt(word, names, &lanes);
    arg->count = 1;
    bool ok = false;
    if (ascii_same(word, "struct") || (lanes > 1 && *rest && *rest != '['))
        ok = read_compound(text, names, arg, why);
    else if (!arg->type)
        refuse_word("way to begin an argument", word,
                    "in out inout constant local struct " ELEMENT_NAMES, why);
    else if (!names && !element_named(word))
        ok = true; /* only the defines can tell */
    else if (*rest == '[' || !*rest)
        value_error_set(why, "write a scalar as '%s VALUE', and a buffer as 'in %s[size]'",
                        arg->type->name, arg->type->name);
    else
        ok = number_read(rest, names, arg->type, arg->value, why);
    free(word);
    return ok;
}

bool argument_read(const char *text, const json_t *names, argument *arg, value_error *why)
{
    *arg = (argument){.role = ROLE_SCALAR};
    const char *rest = text;
    char *word = take_word(&rest);
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (ascii_same(word, roles[i]))
            arg->role = (argument_role)i;
    arg->is_constant = ascii_same(word, "constant");
    if (arg->is_constant)
        arg->role = ROLE_IN;
    free(word);
    return arg->role == ROLE_SCALAR ? read_scalar(text, names, arg, why)
                                    : read_buffer(rest, names, arg, why);
}

void argument_clear(argument *arg)
{
    free(arg->path);
    free(arg->own_name);
    free(arg->placed);
    arg->path = arg->own_name = NULL;
    arg->placed = NULL;
    compound_clear(&arg->whole);
    npy_close(&arg->file);
    npy_close(&arg->expected);
}
