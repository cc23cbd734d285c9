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

uint64_t comparison_piece(const argument *arg)
{
    const npy_array *records = argument_records(arg);
    return records ? PIECE_ELEMENTS / records->lanes * records->lanes : PIECE_ELEMENTS;
}

/* One field of the records in `bytes`, as an array of its own. The caller frees its data. */
static npy_array column_of(const npy_array *records, const npy_field *field,
                           const unsigned char *bytes, uint64_t length)
{
    const uint64_t count = length / records->lanes;
    const uint64_t width = element_bytes(field->type, field->count);
    unsigned char *data = memory_resize(NULL, count, width);
    for (uint64_t i = 0; i < count; i++)
        memcpy(data + i * width, bytes + i * records->lanes + field->offset, width);
    return (npy_array){.type = field->type, .count = count * field->count, .data = data};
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
    const npy_array *records = argument_records(arg);
    if (records)
        rule.tolerance = tolerance;
    for (unsigned i = 0; records && expected && i < records->field_count; i++) {
        /* The mean doesn't depend on the order of the records. */
        npy_array column = column_of(records, &records->fields[i], expected->data, arg->count);
        rule.field_typical[i] = typical_size(&column);
        free((void *)column.data);
    }
    return rule;
}

static bool is_poison(const element_type *type, const void *at)
{
    const uint64_t poison = UINT64_MAX;
    return type->kind == 'f' && memcmp(at, &poison, type->block_bytes) == 0;
}

typedef struct number_rule {
    const element_type *type, *expected; /* the second may be NULL */
    double tolerance, typical;
} number_rule;

static bool agree(const number_rule *rule, const void *found, const void *expected)
{
    const element_type *type = rule->type;
    double ours = element_get(type, found);
    if (!rule->expected)
        return isfinite(ours);
    double theirs = element_get(rule->expected, expected);
    if (type->kind != 'f' && rule->expected->kind != 'f')
        return ours == theirs &&
               element_get_bits(type, found) == element_get_bits(rule->expected, expected);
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

static void describe(const comparison *rule, const number_rule *own, const char *place,
                     const void *found, const void *expected, fault *why)
{
    if (rule->zeroed || (rule->arg->role == ROLE_OUT && is_poison(own->type, found)))
        fault_set(why, OUTCOME_WRONG, "mismatch",
                  "%s was never written, or was read first; a buffer that is only partly written, "
                  "or added to, must be inout",
                  place);
    else if (!own->expected)
        fault_set(why, OUTCOME_WRONG, "mismatch", "%s is %s", place, show(own->type, found).text);
    else
        fault_set(why, OUTCOME_WRONG, "mismatch", "%s is %s, but %s in %s (tolerance %g)", place,
                  show(own->type, found).text, show(own->expected, expected).text, rule->authority,
                  own->tolerance);
}

/* Field by field, so that floats have their tolerance and padding doesn't count. */
static bool check_records(const comparison *rule, const npy_array *records, uint64_t first,
                          size_t count, const unsigned char *found, const unsigned char *expected,
                          fault *why)
{
    for (size_t start = 0; start < count; start += records->lanes) {
        for (unsigned i = 0; i < records->field_count; i++) {
            const npy_field *field = &records->fields[i];
            const number_rule own = {field->type, rule->expected ? field->type : NULL,
                                     rule->tolerance < 0 ? field->type->tolerance : rule->tolerance,
                                     rule->field_typical[i]};
            for (size_t k = 0, at = start + field->offset; k < field->count;
                 k++, at += field->type->block_bytes) {
                if (agree(&own, found + at, expected + at))
                    continue;
                char *place = text_format("byte %zu of %s[%" PRIu64 "]", at - start,
                                          rule->arg->name, (first + start) / records->lanes);
                describe(rule, &own, place, found + at, expected + at, why);
                free(place);
                return false;
            }
        }
    }
    return true;
}

bool comparison_check(const comparison *rule, uint64_t first, size_t count, const void *found,
                      fault *why)
{
    const npy_array *records = argument_records(rule->arg);
    size_t width = rule->expected ? rule->expected->type->block_bytes : records != NULL;
    unsigned char *expected = memory_resize(NULL, count, width);
    if (rule->expected)
        npy_read(rule->expected, first, count, expected);
    const number_rule own = {rule->arg->type, rule->expected ? rule->expected->type : NULL,
                             rule->tolerance, rule->typical};
    bool same = !records || check_records(rule, records, first, count, found, expected, why);
    for (size_t i = 0; same && !records && i < count; i++) {
        const unsigned char *ours = (const unsigned char *)found + i * rule->arg->type->block_bytes;
        same = agree(&own, ours, expected + i * width);
        if (same)
            continue;
        char *place = text_format("%s[%" PRIu64 "]", rule->arg->name, first + i);
        describe(rule, &own, place, ours, expected + i * width, why);
        free(place);
    }
    free(expected);
    return same;
}

bool comparison_check_all(const comparison *rule, const unsigned char *found, fault *why)
{
    const argument *arg = rule->arg;
    for (uint64_t first = 0; first < arg->count; first += comparison_piece(arg))
        if (!comparison_check(rule, first, size_min(arg->count - first, comparison_piece(arg)),
                              found + first * arg->type->block_bytes, why))
            return false;
    return true;
}
