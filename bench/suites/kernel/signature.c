#include "suites/kernel/signature.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/ascii.h"
#include "suites/kernel/macros.h"
#include "suites/kernel/parameter.h"

#include <string.h>

/* The word after the next `mark`. The caller frees it. */
static char *word_after(const char *text, char mark)
{
    const char *start = strchr(text, mark);
    return start ? ascii_trimmed(start + 1, strcspn(start + 1, ",)")) : text_copy("");
}

/* One of the words between KERNEL and BODY. False if it is not the dialect's own. */
static bool read_part(const char *word, const char *rest, json_t *declared)
{
    bool buffer = strlen(word) == strlen("BUFFER0") && ascii_prefix(word, "BUFFER");
    if (!buffer && !text_equal(word, "VALUE"))
        return text_has_word("KERNEL VALUES NO_VALUES SHARED", word);
    char *type = word_after(rest, buffer ? ',' : '(');
    json_array_append_new(declared, json_sprintf("%.40s%s%s", type, buffer ? "*" : "",
                                                 buffer ? word + strlen("BUFFER") : ""));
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
        const size_t length = macros_word_length(at);
        char *word = ascii_trimmed(at, length);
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
    macros_blank_comments(code);
    const char *start = strstr(code, "KERNEL");
    json_t *declared = json_array();
    if (!start || strstr(start + 1, "KERNEL") || !read_parts(start, declared)) {
        json_decref(declared);
        declared = NULL;
    }
    free(code);
    return declared;
}

/* A type that is not the dialect's own is a macro, and has no number. */
static gpurun_parameter parameter_of(const char *declared)
{
    static const struct {
        const char *name;
        uint32_t number, bytes;
    } types[] = {
        {"float", GPURUN_NUMBER_FLOAT, 4},  {"float4", GPURUN_NUMBER_FLOAT, 4},
        {"double", GPURUN_NUMBER_FLOAT, 8}, {"half2", GPURUN_NUMBER_FLOAT, 2},
        {"int", GPURUN_NUMBER_SIGNED, 4},   {"uint", GPURUN_NUMBER_UNSIGNED, 4},
    };
    const size_t length = strcspn(declared, "*");
    gpurun_parameter found = {.kind = declared[length] ? GPURUN_PARAMETER_BUFFER
                                                       : GPURUN_PARAMETER_VALUE,
                              .type = declared};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strlen(types[i].name) == length && strncmp(types[i].name, declared, length) == 0) {
            found.number = types[i].number;
            found.number_bytes = types[i].bytes;
        }
    }
    return found;
}

bool signature_is_whole(const json_t *declared)
{
    for (size_t i = 0; i < json_array_size(declared); i++)
        if (!parameter_of(json_string_value(json_array_get(declared, i))).number)
            return false;
    return json_is_array(declared);
}

/* Vulkan goes by the numbers and the others by the order, so they would bind different buffers. */
static bool check_numbering(const json_t *declared, value_error *why)
{
    const char *last = "";
    for (size_t i = 0; i < json_array_size(declared); i++) {
        const char *star = strchr(json_string_value(json_array_get(declared, i)), '*');
        if (star && strcmp(star + 1, last) <= 0)
            return value_refuse(why, "BUFFER%s follows BUFFER%s: number the buffers in order",
                                star + 1, last);
        last = star ? star + 1 : last;
    }
    return true;
}

bool signature_admits(const json_t *declared, const kernel_launch *launch, const launch_step *step,
                      char *key, size_t capacity, value_error *why)
{
    if (!check_numbering(declared, why))
        return false;
    if (step->name)
        snprintf(key, capacity, "step.%s", step->name);
    given_list list = givens_of(launch, step, "portable");
    bool ok = json_array_size(declared) == list.count ||
              value_refuse(why, "the kernel takes %zu arguments, and the %s has %zu%s",
                           json_array_size(declared), step->name ? "step" : "section", list.count,
                           step->name ? "" : " arg. keys");
    for (size_t i = 0; ok && i < list.count; i++) {
        const given *one = &list.items[i];
        const gpurun_parameter place = parameter_of(json_string_value(json_array_get(declared, i)));
        value_error cause;
        ok = parameter_admits(&place, one, &cause);
        if (!ok && step->name) {
            value_error_set(why, "argument %zu: %.400s", one->place + 1, cause.text);
        } else if (!ok) {
            snprintf(key, capacity, "arg.%s", one->arg->name);
            *why = cause;
        }
    }
    givens_clear(&list);
    return ok;
}
