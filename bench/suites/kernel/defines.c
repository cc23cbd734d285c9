#include "suites/kernel/defines.h"

#include "base/text.h"
#include "base/ascii.h"
#include "suites/kernel/expression.h"

#include <string.h>

typedef struct solver {
    json_t *params;
    const json_t *quoted;
    json_t *numbers; /* by name: of the size, the group, and the defines that have one so far */
    json_t *visited; /* by key: false while its names are being worked out, then true */
    launch_error *error;
} solver;

/* As other counts are. */
static void read_counts(json_t *params)
{
    for (void *at = json_object_iter(params); at; at = json_object_iter_next(params, at)) {
        const char *text = json_string_value(json_object_iter_value(at));
        uint64_t count;
        value_error ignored;
        if (ascii_prefix(json_object_iter_key(at), "define.") && text && !strpbrk(text, ".eE+") &&
            value_count(text, &count, &ignored))
            json_object_iter_set_new(params, at, json_integer((json_int_t)count));
    }
}

static bool work_out(solver *in, const char *key);

/* Names are matched in their own case, as a compiler would: SIZE may be the source's macro. */
static bool work_out_names(solver *in, const char *key, const json_t *names, bool *all_numbers)
{
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        char *other = text_format("define.%s", name);
        void *found = json_object_iter_at(in->params, other);
        /* define.size = size hands the size to the source. */
        if (found && !(text_equal(other, key) && json_object_get(in->numbers, name)))
            ok = work_out(in, json_object_iter_key(found));
        *all_numbers &= json_object_get(in->numbers, name) != NULL;
        free(other);
    }
    return ok;
}

static bool work_out_text(solver *in, const char *key, const char *text)
{
    const char *name = ascii_prefix(key, "define.");
    json_t *names = expression_integer_names(text);
    const bool has_names = json_array_size(names) > 0;
    bool is_number = names && !(has_names && json_object_get(in->quoted, key));
    bool ok = !is_number || work_out_names(in, key, names, &is_number);
    json_decref(names);
    if (!ok)
        return false;
    in->error->key = key;
    int64_t value;
    if (!is_number || !expression_whole(text, in->numbers, &value, &in->error->cause)) {
        json_object_del(in->numbers, name);
        return !(is_number && has_names);
    }
    json_object_set_new(in->numbers, name, json_integer(value));
    if (has_names)
        json_object_set_new(in->params, key, json_integer(value));
    return true;
}

static bool work_out(solver *in, const char *key)
{
    const json_t *done = json_object_get(in->visited, key);
    if (done) {
        in->error->key = key;
        return json_is_true(done) ||
               value_refuse(&in->error->cause,
                            QUOTED
                            " is circular: it depends on itself. Quote it to keep it as text",
                            json_get_text(in->params, key));
    }
    json_object_set_new(in->visited, key, json_false());
    json_t *value = json_object_get(in->params, key);
    if (json_is_integer(value))
        json_object_set(in->numbers, ascii_prefix(key, "define."), value);
    else if (!work_out_text(in, key, json_string_value(value)))
        return false;
    json_object_set_new(in->visited, key, json_true());
    return true;
}

bool defines_work_out(json_t *params, const json_t *quoted, launch_error *error)
{
    read_counts(params);
    solver in = {params, quoted, launch_grid_names(params), json_object(), error};
    bool ok = true;
    for (void *at = json_object_iter(params); ok && at; at = json_object_iter_next(params, at))
        if (ascii_prefix(json_object_iter_key(at), "define."))
            ok = work_out(&in, json_object_iter_key(at));
    json_decref(in.numbers);
    json_decref(in.visited);
    return ok;
}
