#include "suites/kernel/compare.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A sum that cancels is off by a part of its terms, not of itself, so small elements are allowed
 * the error of a typical one. The geometric mean, unlike the largest or the root mean square, does
 * not let a few huge elements excuse all the others. */
static double typical_size(const npy_array *array)
{
    unsigned char *piece = memory_resize(NULL, PIECE_ELEMENTS, array->type->block_bytes);
    double logarithms = 0;
    double counted = 0;
    for (uint64_t first = 0; first < array->count; first += PIECE_ELEMENTS) {
        size_t count = size_min(array->count - first, PIECE_ELEMENTS);
        npy_read(array, first, count, piece);
        for (size_t i = 0; i < count; i++) {
            double size = fabs(element_get(array->type, piece + i * array->type->block_bytes));
            if (size > 0 && isfinite(size)) {
                logarithms += log2(size);
                counted++;
            }
        }
    }
    free(piece);
    return counted > 0 ? exp2(logarithms / counted) : 0;
}

comparison comparison_of(const argument *arg, const npy_array *expected, const char *authority,
                         double tolerance)
{
    comparison rule = {.arg = arg, .expected = expected, .authority = authority};
    if (expected && arg->type->kind == 'f') {
        double fallback = fmax(arg->type->tolerance, expected->type->tolerance);
        rule.tolerance = tolerance < 0 ? fallback : tolerance;
        rule.typical = typical_size(expected);
    }
    return rule;
}

static bool is_poison(const element_type *type, const void *at)
{
    const uint64_t poison = UINT64_MAX;
    return type->kind == 'f' && memcmp(at, &poison, type->block_bytes) == 0;
}

static bool agree(const comparison *rule, const void *found, const void *expected)
{
    const element_type *type = rule->arg->type;
    double ours = element_get(type, found);
    if (!rule->expected)
        return isfinite(ours);
    double theirs = element_get(rule->expected->type, expected);
    if (type->kind != 'f' && rule->expected->type->kind != 'f')
        return ours == theirs &&
               element_get_bits(type, found) == element_get_bits(rule->expected->type, expected);
    if (!isfinite(theirs))
        return ours == theirs || (isnan(ours) && isnan(theirs) && !is_poison(type, found));
    return fabs(ours - theirs) <= rule->tolerance * fmax(fabs(theirs), rule->typical);
}

static short_text show(const element_type *type, const void *at)
{
    short_text out;
    double value = element_get(type, at);
    if (type->kind == 'i')
        snprintf(out.text, sizeof out.text, "%" PRId64, (int64_t)element_get_bits(type, at));
    else if (type->kind == 'u')
        snprintf(out.text, sizeof out.text, "%" PRIu64, element_get_bits(type, at));
    else if (isfinite(value))
        snprintf(out.text, sizeof out.text, "%.*g", type->block_bytes == 8 ? 17 : 9, value);
    else
        snprintf(out.text, sizeof out.text, "%s", isnan(value) ? "not a number" : "unbounded");
    return out;
}

static void describe(const comparison *rule, uint64_t index, const void *found,
                     const void *expected, fault *why)
{
    const argument *arg = rule->arg;
    if (rule->zeroed || (arg->role == ROLE_OUT && is_poison(arg->type, found)))
        fault_set(why, OUTCOME_WRONG, "mismatch",
                  "%s[%" PRIu64 "] was never written, or was read first; a buffer that is only "
                  "partly written, or added to, must be inout",
                  arg->name, index);
    else if (!rule->expected)
        fault_set(why, OUTCOME_WRONG, "mismatch", "%s[%" PRIu64 "] is %s", arg->name, index,
                  show(arg->type, found).text);
    else
        fault_set(why, OUTCOME_WRONG, "mismatch",
                  "%s[%" PRIu64 "] is %s, but %s in %s (tolerance %g)", arg->name, index,
                  show(arg->type, found).text, show(rule->expected->type, expected).text,
                  rule->authority, rule->tolerance);
}

bool comparison_check(const comparison *rule, uint64_t first, size_t count, const void *found,
                      fault *why)
{
    size_t width = rule->expected ? rule->expected->type->block_bytes : 0;
    unsigned char *expected = memory_resize(NULL, count, width);
    if (rule->expected)
        npy_read(rule->expected, first, count, expected);
    bool same = true;
    for (size_t i = 0; same && i < count; i++) {
        const unsigned char *ours = (const unsigned char *)found + i * rule->arg->type->block_bytes;
        same = agree(rule, ours, expected + i * width);
        if (!same)
            describe(rule, first + i, ours, expected + i * width, why);
    }
    free(expected);
    return same;
}

bool comparison_check_all(const comparison *rule, const unsigned char *found, fault *why)
{
    const argument *arg = rule->arg;
    for (uint64_t first = 0; first < arg->count; first += PIECE_ELEMENTS)
        if (!comparison_check(rule, first, size_min(arg->count - first, PIECE_ELEMENTS),
                              found + first * arg->type->block_bytes, why))
            return false;
    return true;
}
