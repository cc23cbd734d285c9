#include "suites/kernel/defines.h"

#include "base/ascii.h"
#include "base/sizes.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

static const char *const group_names[] = {"group_x", "group_y", "group_z", "group"};

typedef struct solver {
    json_t *params;
    const json_t *quoted;
    /* By name: of the size, the group, and the defines that have one so far. Null is a value that
     * is yet to be chosen, or that could not be worked out. */
    json_t *numbers;
    json_t *visited; /* by key: false while its names are being worked out, then true */
    launch_error *error;
    bool is_partial; /* some value is yet to be chosen */
    bool faulty;     /* `error` holds what is wrong unless `where` rules the combination out */
} solver;

/* As other counts are. */
static void read_counts(json_t *params)
{
    for (void *at = json_object_iter(params); at; at = json_object_iter_next(params, at)) {
        const char *text = json_string_value(json_object_iter_value(at));
        uint64_t count;
        value_error ignored;
        if (ascii_prefix(json_object_iter_key(at), "define.") && text && ascii_is_digit(*text) &&
            !strpbrk(text, ".eE+") && value_count(text, &count, &ignored))
            json_object_iter_set_new(params, at, json_integer((json_int_t)count));
    }
}

static bool is_group_key(const char *key)
{
    return text_equal(key, "group") || ascii_prefix(key, "group.");
}

static void note_fault(solver *in, const char *key, const value_error *cause)
{
    if (!in->faulty)
        *in->error = (launch_error){key, *cause};
    in->faulty = true;
}

static bool work_out(solver *in, const char *key);

/* Names are matched in their own case, as a compiler would: SIZE may be the source's macro. */
static bool work_out_name(solver *in, const char *key, const char *name)
{
    char *own_key = text_format("define.%s", name);
    void *found = json_object_iter_at(in->params, own_key);
    const bool of_group = text_has_word("group group_x group_y group_z", name);
    /* define.size = size hands the size to the source. */
    const bool handed =
        text_equal(own_key, key) && (of_group || json_object_get(in->numbers, name));
    free(own_key);
    if (!found || handed)
        found = of_group ? json_object_iter_at(in->params, "group") : NULL;
    return !found || work_out(in, json_object_iter_key(found));
}

/* Sets `*known` false if a name is null. */
static bool work_out_names(solver *in, const char *key, const char *text, bool *known)
{
    json_t *names = expression_names(text);
    bool ok = true;
    for (void *at = json_object_iter(names); ok && at; at = json_object_iter_next(names, at)) {
        const char *name = json_object_iter_key(at);
        ok = work_out_name(in, key, name);
        *known &= !json_is_null(json_object_get(in->numbers, name));
    }
    json_decref(names);
    return ok;
}

static bool has_numbers(const solver *in, const json_t *names)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        if (!json_object_get(in->numbers, json_string_value(json_array_get(names, i))))
            return false;
    return true;
}

static bool work_out_define(solver *in, const char *key, const char *text)
{
    const char *name = ascii_prefix(key, "define.");
    json_t *names = expression_integer_names(text);
    const bool has_names = json_array_size(names) > 0;
    bool known = true;
    bool is_number = names && !(has_names && json_object_get(in->quoted, key));
    const bool ok = !is_number || work_out_names(in, key, text, &known);
    is_number = is_number && has_numbers(in, names);
    json_decref(names);

    int64_t value;
    value_error cause;
    if (ok && is_number && known && expression_whole(text, in->numbers, &value, &cause)) {
        json_object_set_new(in->numbers, name, json_integer(value));
        if (has_names)
            json_object_set_new(in->params, key, json_integer(value));
    } else if (ok && is_number && has_names) {
        json_object_set_new(in->numbers, name, json_null());
        if (known)
            note_fault(in, key, &cause);
    } else {
        json_object_del(in->numbers, name);
    }
    return ok;
}

/* `sides` may be NULL. A define of the same name has the last word. */
static void name_group(const solver *in, const int64_t *sides)
{
    for (int i = 0; i < 4; i++) {
        char key[32];
        snprintf(key, sizeof key, "define.%s", group_names[i]);
        const int64_t value = !sides ? 0 : i < 3 ? sides[i] : sides[0] * sides[1] * sides[2];
        if (!json_is_true(json_object_get(in->visited, key)))
            json_object_set_new(in->numbers, group_names[i],
                                sides ? json_integer(value) : json_null());
    }
}

/* False if the sides are too far out to have a product. */
static bool set_shape(solver *in, const char *key, const int64_t sides[3], size_t count)
{
    char *shape = NULL;
    bool near = true, right = true;
    for (size_t axis = 0; axis < count; axis++) {
        text_append(&shape, "%s%" PRId64, axis ? "x" : "", sides[axis]);
        near &= sides[axis] >= -MOST_GROUP_SIDE && sides[axis] <= MOST_GROUP_SIDE;
        right &= sides[axis] > 0;
    }
    if (near && right) {
        json_set_text(in->params, key, shape);
    } else {
        value_error cause;
        value_error_set(&cause, QUOTED " comes to %s, and each side must be from 1 to %d",
                        json_get_text(in->params, key), shape, MOST_GROUP_SIDE);
        note_fault(in, key, &cause);
    }
    free(shape);
    return near;
}

static bool work_out_group(solver *in, const char *key, const char *text)
{
    uint64_t shape[3] = {1, 1, 1};
    int64_t sides[3];
    bool known = text != NULL;
    if (known && shape_read(text, shape)) {
        for (int axis = 0; axis < 3; axis++)
            sides[axis] = (int64_t)shape[axis];
    } else if (known) {
        if (!work_out_names(in, key, text, &known))
            return false;
        value_error cause;
        const size_t count = known ? expression_tuple(text, in->numbers, sides, &cause) : 0;
        if (known && !count)
            note_fault(in, key, &cause);
        known = count && set_shape(in, key, sides, count);
    }
    if (text_equal(key, "group"))
        name_group(in, known ? sides : NULL);
    return true;
}

/* False on a circle. */
static bool work_out(solver *in, const char *key)
{
    json_t *value = json_object_get(in->params, key);
    const json_t *done = json_object_get(in->visited, key);
    if (json_is_false(done)) {
        in->error->key = key;
        return value_refuse(&in->error->cause, QUOTED " is circular: it depends on itself%s",
                            json_string_value(value),
                            is_group_key(key) ? "" : ". Quote it to keep it as text");
    }
    if (done)
        return true;
    json_object_set_new(in->visited, key, json_false());
    bool ok = true;
    if (is_group_key(key))
        ok = work_out_group(in, key, json_string_value(value));
    else if (json_is_string(value))
        ok = work_out_define(in, key, json_string_value(value));
    else
        json_object_set(in->numbers, ascii_prefix(key, "define."), value);
    json_object_set_new(in->visited, key, json_true());
    return ok;
}

/* A new object, with the defines that stay text beside the numbers. */
static json_t *names_with_texts(const solver *in)
{
    json_t *names = json_copy(in->numbers);
    const char *key;
    json_t *value;
    json_object_foreach (in->params, key, value) {
        const char *name = ascii_prefix(key, "define.");
        if (name && !json_object_get(names, name))
            json_object_set(names, name, value);
    }
    return names;
}

static truth judge(solver *in)
{
    const char *where = json_get_text(in->params, "where");
    value_error cause;
    json_t *names = where ? names_with_texts(in) : NULL;
    const truth kept = where ? expression_condition(where, names, &cause) : TRUTH_TRUE;
    json_decref(names);
    if (kept == TRUTH_ERROR)
        *in->error = (launch_error){"where", cause};
    return in->faulty && kept != TRUTH_FALSE && !(kept == TRUTH_UNKNOWN && in->is_partial)
               ? TRUTH_ERROR
               : kept;
}

truth defines_work_out(json_t *params, const json_t *quoted, json_t **numbers, launch_error *error)
{
    read_counts(params);
    solver in = {params, quoted, launch_grid_names(params), json_object(), .error = error};
    name_group(&in, NULL);
    bool ok = true;
    for (void *at = json_object_iter(params); ok && at; at = json_object_iter_next(params, at)) {
        const char *key = json_object_iter_key(at);
        in.is_partial |= json_is_null(json_object_iter_value(at));
        if (is_group_key(key) || ascii_prefix(key, "define."))
            ok = work_out(&in, key);
    }
    const truth kept = ok ? judge(&in) : TRUTH_ERROR;
    if (numbers)
        *numbers = json_incref(in.numbers);
    json_decref(in.numbers);
    json_decref(in.visited);
    return kept;
}

static draft_verdict refuse(case_draft *draft, const launch_error *error)
{
    char *message = text_format("%.60s: %s", error->key, error->cause.text);
    draft_reject(draft, DRAFT_ERROR, error->key, message);
    free(message);
    return DRAFT_ERROR;
}

bool defines_settle_size(case_draft *draft)
{
    uint64_t sides[3] = {1, 1, 1};
    const unsigned count = shape_read(json_get_text(draft->params, "size"), sides);
    launch_error error = {.key = "size"};
    if (count == 1)
        json_set_count(draft->params, "size", sides[0]);
    if (count > 1 && !json_object_get(draft->given, "threads"))
        json_set_text(draft->params, "threads",
                      count == 2 ? "(size_x, size_y)" : "(size_x, size_y, size_z)");
    const bool ok = (size_mul(sides[0], size_mul(sides[1], sides[2])) <= INT64_MAX ||
                     value_refuse(&error.cause, "the product of " QUOTED " overflows",
                                  json_get_text(draft->params, "size"))) &&
                    launch_imply_size(draft->params, draft->folder, &error);
    if (!ok)
        refuse(draft, &error);
    return ok;
}

draft_verdict defines_settle(case_draft *draft)
{
    if (!defines_settle_size(draft))
        return DRAFT_ERROR;
    launch_error error;
    const truth kept = defines_work_out(draft->params, draft->quoted, NULL, &error);
    if (kept == TRUTH_FALSE)
        return draft_reject(draft, DRAFT_OMIT, "where", RULED_OUT);
    if (kept != TRUTH_TRUE)
        return refuse(draft, &error);
    json_object_del(draft->params, "where");
    return DRAFT_KEEP;
}
