#include "suites/kernel/signature.h"

#include "base/memory.h"
#include "base/text.h"
#include "config/scan.h"

#include <string.h>

static void blank_comments(char *code)
{
    for (char *at = code; (at = strchr(at, '/'));) {
        const char *close = at[1] == '*' ? strstr(at + 2, "*/") : NULL;
        size_t length = close ? (size_t)(close + 2 - at) : at[1] == '/' ? strcspn(at, "\n") : 0;
        memset(at, ' ', length);
        at += length ? length : 1;
    }
}

/* The word after the next `mark`. The caller frees it. */
static char *word_after(const char *text, char mark)
{
    const char *start = strchr(text, mark);
    return start ? scan_trimmed(start + 1, strcspn(start + 1, ",)")) : text_copy("");
}

/* One of the words between KERNEL and BODY. False if it is not the dialect's own. */
static bool read_part(const char *word, const char *rest, json_t *declared)
{
    bool buffer = strlen(word) == strlen("BUFFER0") && scan_prefix(word, "BUFFER");
    if (!buffer && !text_equal(word, "VALUE"))
        return text_has_word("KERNEL VALUES NO_VALUES SHARED", word);
    char *type = word_after(rest, buffer ? ',' : '(');
    json_array_append_new(declared, json_sprintf("%.40s%s", type, buffer ? "*" : ""));
    free(type);
    return true;
}

/* Past the parentheses that open at `at`, if any do. */
static const char *past_arguments(const char *at)
{
    for (int depth = 0; *at && (depth || *at == '('); at++) {
        depth += (*at == '(') - (*at == ')');
        if (depth == 0)
            return at + 1;
    }
    return at;
}

static bool read_parts(const char *at, json_t *declared)
{
    for (;;) {
        at += strspn(at, " \t\r\n)");
        size_t length = 0;
        while (scan_is_word(at[length]))
            length++;
        char *word = scan_trimmed(at, length);
        const char *rest = at + length + strspn(at + length, " \t\r\n");
        bool ends = text_equal(word, "BODY");
        bool known = read_part(word, rest, declared);
        at = text_equal(word, "VALUES") ? rest + (*rest == '(') : past_arguments(rest);
        free(word);
        if (ends || !known)
            return ends;
    }
}

json_t *signature_read(const char *portable_code)
{
    char *code = text_copy(portable_code);
    blank_comments(code);
    const char *start = strstr(code, "KERNEL");
    json_t *declared = json_array();
    if (!start || strstr(start + 1, "KERNEL") || !read_parts(start, declared)) {
        json_decref(declared);
        declared = NULL;
    }
    free(code);
    return declared;
}

/* NULL if any will do: an array of words may hold packed data. */
static const char *element_for(const char *declared)
{
    static const char *const pairs[][2] = {
        {"float", "f32"},  {"int", "i32"},     {"uint", "u32"},
        {"float*", "f32"}, {"float4*", "f32"}, {"double*", "f64"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (text_equal(declared, pairs[i][0]))
            return pairs[i][1];
    return NULL;
}

static bool fits(const char *declared, const argument *arg, value_error *why)
{
    bool buffer = strchr(declared, '*');
    if (buffer != argument_is_buffer(arg) || arg->role == ROLE_LOCAL)
        return value_refuse(why, "the kernel takes a %s in this place",
                            buffer ? "buffer" : "value");
    const char *wanted = element_for(declared);
    /* A count is as good signed as unsigned. */
    bool word = wanted && *wanted != 'f' && text_has_word("i32 u32", arg->type->name);
    return !wanted || word || text_equal(wanted, arg->type->name) ||
           value_refuse(why, "the kernel declares %.*s here, which is %s, not %s",
                        (int)strcspn(declared, "*"), declared, wanted, arg->type->name);
}

bool signature_admits(const json_t *declared, const kernel_launch *launch, char *key,
                      size_t capacity, value_error *why)
{
    snprintf(key, capacity, "source");
    if (json_array_size(declared) != launch->arg_count)
        return value_refuse(why,
                            "the kernel takes %zu arguments, and the section has %zu arg. keys",
                            json_array_size(declared), launch->arg_count);
    for (size_t i = 0; i < launch->arg_count; i++) {
        snprintf(key, capacity, "arg.%s", launch->args[i].name);
        if (!fits(json_string_value(json_array_get(declared, i)), &launch->args[i], why))
            return false;
    }
    return true;
}
