#include "suites/kernel/steps.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "base/ascii.h"
#include "suites/kernel/macros.h"

#include <inttypes.h>
#include <string.h>

bool steps_are_listed(const json_t *params)
{
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)params, key, value) {
        if (ascii_prefix(key, "step."))
            return true;
    }
    return false;
}

/* "KIND.STEP" as the params hold it, or NULL. */
static const char *own_key(const json_t *params, const char *kind, const char *step)
{
    char *key = step ? text_format("%s.%s", kind, step) : NULL;
    void *found = key ? json_object_iter_at((json_t *)params, key) : NULL;
    free(key);
    return found ? json_object_iter_key(found) : NULL;
}

const char *step_source_key(const json_t *params, const char *step, const char *backend)
{
    char *both = step && backend ? text_format("%s.%s", step, backend) : NULL;
    const char *const suffixes[] = {both, step, backend};
    const char *key = NULL;
    for (size_t i = 0; !key && i < COUNT_OF(suffixes); i++)
        key = own_key(params, "source", suffixes[i]);
    free(both);
    return key || !json_object_get(params, "source") ? key : "source";
}

bool steps_use_source(const json_t *params, const char *key, const char *backend)
{
    const char *other;
    json_t *value;
    json_object_foreach ((json_t *)params, other, value) {
        const char *step = ascii_prefix(other, "step.");
        if (step && text_equal(key, step_source_key(params, step, backend)))
            return true;
    }
    return !steps_are_listed(params) && text_equal(key, step_source_key(params, NULL, backend));
}

const char *source_key_backend(const json_t *params, const char *key)
{
    const char *dot = strrchr(key, '.');
    return dot && !own_key(params, "step", dot + 1) ? dot + 1 : NULL;
}

/* ---- One step's text ---- */

/* The arguments, as an array of text, or NULL. `*open` is their parenthesis; any before it are a
 * template's. */
static json_t *split_call(const char *text, const char **open, value_error *why)
{
    const char *at = text;
    for (int depth = 0; *at && (depth || *at != '('); at++)
        depth += (*at == '<') - (*at == '>');
    *open = at;
    json_t *items = *at && at > text ? macros_take_list(&at) : NULL;
    if (!items || *ascii_skip_spaces(at)) {
        json_decref(items);
        value_error_set(why, QUOTED " is not an entry point and its arguments, as in square(x, t)",
                        text);
        return NULL;
    }
    if (json_array_size(items) == 1 && !*json_string_value(json_array_get(items, 0)))
        json_array_clear(items);
    return items;
}

bool step_check(const char *text, value_error *why)
{
    const char *open;
    json_t *items = split_call(text, &open, why);
    const bool is_call = items != NULL;
    json_decref(items);
    return is_call;
}

/* ---- Reading ---- */

/* The step's own text of that kind, or else the section's. It becomes the key at fault. */
static const char *setting_of(const json_t *params, const char *kind, const launch_step *step,
                              launch_error *error)
{
    const char *own = own_key(params, kind, step->name);
    error->key = own ? own : kind;
    return json_get_text(params, error->key);
}

/* Gives `names` the step's own group and groups. */
static bool read_grid(const json_t *params, json_t *names, launch_step *step, launch_error *error)
{
    const char *text = setting_of(params, "group", step, error);
    step->group[0] = step->group[1] = step->group[2] = 1;
    shape_read(text, step->group);
    name_extents(names, "group", step->group);
    text = setting_of(params, "threads", step, error);
    if (!launch_read_threads(text, names, step->threads, &error->cause))
        return false;
    for (int axis = 0; axis < 3; axis++)
        step->groups[axis] = size_div_up(step->threads[axis], step->group[axis]);
    name_extents(names, "groups", step->groups);
    text = setting_of(params, "shared", step, error);
    return launch_read_shared(text, names, &step->shared_bytes, &error->cause);
}

static bool refuse_name(const json_t *params, const char *name, value_error *why)
{
    char *known = text_copy("");
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)params, key, value) {
        if (ascii_prefix(key, "arg."))
            text_append(&known, "%s ", ascii_prefix(key, "arg."));
    }
    char *hint = nearest_hint(name, known);
    value_error_set(why, "there is no buffer or value named " QUOTED "; %s", name, hint);
    free(hint);
    free(known);
    return false;
}

/* A name, or a value that is the step's own and becomes one more of the launch's arguments. */
static bool add_argument(const json_t *params, const char *text, const json_t *names,
                         kernel_launch *launch, launch_step *step, value_error *why)
{
    size_t *index = ARRAY_PUSH(step->args, step->arg_count);
    for (*index = 0; *index < launch->arg_count; ++*index)
        if (text_equal(launch->args[*index].name, text))
            return true;
    if (!strpbrk(text, " \t(["))
        return refuse_name(params, text, why);
    argument *arg = ARRAY_PUSH(launch->args, launch->arg_count);
    if (!argument_read(text, names, arg, why))
        return false;
    arg->name = arg->own_name = text_format("%s.%zu", step->name, step->arg_count);
    return !argument_is_buffer(arg) ||
           value_refuse(why, "give the buffer " QUOTED " an arg.NAME key, and name it here", text);
}

static bool read_step(const json_t *params, const char *key, json_t *names, kernel_launch *launch,
                      launch_error *error)
{
    launch_step *step = ARRAY_PUSH(launch->steps, launch->step_count);
    step->name = ascii_prefix(key, "step.");
    if (!read_grid(params, names, step, error))
        return false;
    error->key = key;
    const char *text = json_get_text(params, key), *open;
    json_t *items = split_call(text, &open, &error->cause);
    step->entry = ascii_trimmed(text, (size_t)(open - text));
    bool ok = items != NULL;
    for (size_t i = 0; ok && i < json_array_size(items); i++)
        ok = add_argument(params, json_string_value(json_array_get(items, i)), names, launch, step,
                          &error->cause);
    json_decref(items);
    return ok;
}

static void add_only_step(const json_t *params, kernel_launch *launch)
{
    launch_step *step = ARRAY_PUSH(launch->steps, launch->step_count);
    step->entry = text_copy(json_get_text(params, "entry"));
    step->shared_bytes = launch->shared_bytes;
    memcpy(step->threads, launch->threads, sizeof step->threads);
    memcpy(step->group, launch->group, sizeof step->group);
    memcpy(step->groups, launch->groups, sizeof step->groups);
    for (size_t i = 0; i < launch->arg_count; i++)
        *ARRAY_PUSH(step->args, step->arg_count) = i;
}

size_t steps_taking(const kernel_launch *launch, const argument *arg)
{
    size_t count = 0;
    for (const launch_step *step = launch->steps; step < launch->steps + launch->step_count;
         step++) {
        bool takes = false;
        for (size_t i = 0; i < step->arg_count; i++)
            takes |= &launch->args[step->args[i]] == arg;
        count += takes;
    }
    return count;
}

static bool check_pipeline(const json_t *params, const kernel_launch *launch, launch_error *error)
{
    error->key = "entry";
    if (json_object_get(params, error->key))
        return value_refuse(&error->cause, "each step names its own entry point: leave this out");
    for (const argument *arg = launch->args; arg < launch->args + launch->arg_count; arg++) {
        error->key = own_key(params, "arg", arg->name);
        if (!steps_taking(launch, arg))
            return value_refuse(&error->cause, "no step takes it");
    }
    return true;
}

bool steps_read(const json_t *params, const json_t *names, kernel_launch *launch,
                launch_error *error)
{
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)params, key, value) {
        if (!ascii_prefix(key, "step."))
            continue;
        json_t *own = json_copy((json_t *)names);
        const bool ok = read_step(params, key, own, launch, error);
        json_decref(own);
        if (!ok)
            return false;
    }
    if (launch->step_count)
        return check_pipeline(params, launch, error);
    add_only_step(params, launch);
    return true;
}

/* ---- Identity ---- */

/* Takes over `text`. */
static void set_own(json_t *identity, const char *kind, const launch_step *step, char *text)
{
    char *key = text_format("%s.%s", kind, step->name);
    json_set_text(identity, key, text);
    free(key);
    free(text);
}

char *extents_text(const uint64_t sides[3])
{
    return text_format("%" PRIu64 "x%" PRIu64 "x%" PRIu64, sides[0], sides[1], sides[2]);
}

static char *call_text(const kernel_launch *launch, const launch_step *step, const json_t *identity)
{
    char *text = text_format("%s(", step->entry);
    for (size_t i = 0; i < step->arg_count; i++) {
        const argument *arg = &launch->args[step->args[i]];
        char *key = text_format("arg.%s", arg->name);
        text_append(&text, "%s%s", i ? "," : "",
                    arg->own_name ? json_get_text(identity, key) : arg->name);
        free(key);
    }
    text_append(&text, ")");
    return text;
}

void steps_identify(const kernel_launch *launch, json_t *identity)
{
    for (const launch_step *step = launch->steps; step < launch->steps + launch->step_count;
         step++) {
        if (!step->name)
            continue;
        set_own(identity, "step", step, call_text(launch, step, identity));
        set_own(identity, "threads", step, extents_text(step->threads));
        set_own(identity, "group", step, extents_text(step->group));
        set_own(identity, "shared", step, text_format("%" PRIu64, step->shared_bytes));
    }
}
