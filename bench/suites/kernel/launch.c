#include "suites/kernel/launch.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "base/ascii.h"
#include "suites/kernel/expression.h"
#include "suites/kernel/steps.h"

#include <inttypes.h>
#include <string.h>

char *launch_path(const char *folder, const char *path)
{
    bool as_is = *path == '/' || !folder || text_equal(folder, ".");
    return as_is ? text_copy(path) : text_format("%s/%s", folder, path);
}

void name_extents(json_t *names, const char *name, const uint64_t extents[3])
{
    json_set_count(names, name, size_mul(extents[0], size_mul(extents[1], extents[2])));
    for (int axis = 0; axis < 3; axis++) {
        char key[32];
        snprintf(key, sizeof key, "%s_%c", name, "xyz"[axis]);
        json_set_count(names, key, extents[axis]);
    }
}

/* A define whose value is a number can be used in expressions too. */
static void name_define(json_t *names, const char *name, const json_t *value)
{
    char *text = json_as_text(value);
    json_t *none = json_object();
    value_error ignored;
    int64_t whole;
    double real;
    if (expression_whole(text, none, &whole, &ignored))
        json_object_set_new(names, name, json_integer(whole));
    else if (expression_real(text, none, &real, &ignored))
        json_set_real(names, name, real);
    json_decref(none);
    free(text);
}

static void read_group(const json_t *params, uint64_t group[3])
{
    group[0] = group[1] = group[2] = 1;
    shape_read(json_get_text(params, "group"), group);
}

json_t *launch_grid_names(const json_t *params)
{
    json_t *names = json_object();
    uint64_t size[3] = {json_get_count(params, "size"), 1, 1};
    if (shape_read(json_get_text(params, "size"), size))
        name_extents(names, "size", size);
    else if (json_object_get(params, "size"))
        json_set_count(names, "size", size[0]);
    uint64_t group[3];
    read_group(params, group);
    name_extents(names, "group", group);
    return names;
}

bool launch_read_threads(const char *text, const json_t *names, uint64_t threads[3],
                         value_error *why)
{
    if (text_equal(text, "size") && !json_object_get(names, "size"))
        return value_refuse(why, "the section needs a size, or a number of threads");
    return expression_extents(text, names, threads, why);
}

/* Sets the launch's group and groups, and adds the other names that expressions may use. */
static bool read_grid(const json_t *params, json_t *names, kernel_launch *launch,
                      launch_error *error)
{
    read_group(params, launch->group);
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)params, key, value) {
        if (ascii_prefix(key, "define."))
            name_define(names, ascii_prefix(key, "define."), value);
    }

    error->key = "threads";
    const char *text = json_get_text(params, "threads");
    /* Each step may have threads of its own. */
    if (text_equal(text, "size") && !json_object_get(params, "size") && steps_are_listed(params))
        text = "1";
    if (!launch_read_threads(text, names, launch->threads, &error->cause))
        return false;
    for (int axis = 0; axis < 3; axis++)
        launch->groups[axis] = size_div_up(launch->threads[axis], launch->group[axis]);
    name_extents(names, "groups", launch->groups);
    return true;
}

static bool open_array(const char *folder, const char *name, npy_array *array, value_error *why)
{
    char *path = launch_path(folder, name);
    bool opened = npy_open(path, array, why);
    free(path);
    return opened;
}

static bool check_count(const argument *arg, const npy_array *array, const char *path,
                        value_error *why)
{
    return array->count == arg->count ||
           value_refuse(why, "%.200s has %" PRIu64 " elements, and the buffer has %" PRIu64, path,
                        array->count, arg->count);
}

static bool open_input(const char *folder, argument *arg, value_error *why)
{
    if (!open_array(folder, arg->path, &arg->file, why))
        return false;
    if (!arg->type) {
        arg->type = arg->file.type;
        arg->count = arg->file.count;
    }
    if (arg->type != arg->file.type)
        return value_refuse(why, "%.200s holds %s, and the buffer %s: convert it with astype",
                            arg->path, arg->file.type->name, arg->type->name);
    return check_count(arg, &arg->file, arg->path, why);
}

static bool add_argument(kernel_launch *launch, const char *name, const char *text,
                         const json_t *names, const char *folder, value_error *why)
{
    argument *arg = ARRAY_PUSH(launch->args, launch->arg_count);
    if (!argument_read(text, names, arg, why))
        return false;
    arg->name = name;
    return !arg->path || open_input(folder, arg, why);
}

static bool add_expectation(const kernel_launch *launch, const char *name, const char *path,
                            const char *folder, value_error *why)
{
    argument *arg = launch_argument(launch, name);
    if (!arg || !argument_is_output(arg))
        return value_refuse(why, "there is no out or inout argument named " QUOTED, name);
    arg->unchecked = ascii_same(path, "any");
    if (arg->unchecked || !open_array(folder, path, &arg->expected, why))
        return arg->unchecked;
    if ((arg->expected.field_count || arg->file.field_count) && arg->type != arg->expected.type)
        return value_refuse(why,
                            "records with fields of several types are bytes, and %.200s holds %s "
                            "for a buffer of %s",
                            path, arg->expected.field_count ? "them" : arg->expected.type->name,
                            arg->type->name);
    return check_count(arg, &arg->expected, path, why);
}

/* The keys' table puts every arg.NAME before any expect.NAME. */
static bool read_arguments(const json_t *params, const json_t *names, const char *folder,
                           kernel_launch *launch, launch_error *error)
{
    json_t *value;
    json_object_foreach ((json_t *)params, error->key, value) {
        const char *text = json_string_value(value);
        const char *name = ascii_prefix(error->key, "arg.");
        if (name && !add_argument(launch, name, text, names, folder, &error->cause))
            return false;
        name = ascii_prefix(error->key, "expect.");
        if (name && !add_expectation(launch, name, text, folder, &error->cause))
            return false;
    }
    return true;
}

bool launch_read_shared(const char *text, const json_t *names, uint64_t *bytes, value_error *why)
{
    int64_t whole = 0;
    if (text && !expression_whole(text, names, &whole, why))
        return false;
    *bytes = (uint64_t)whole;
    return (whole >= 0 && whole <= UINT32_MAX) ||
           value_refuse(why, "%" PRId64 " bytes is out of range", whole);
}

static bool read_shared(const json_t *params, const json_t *names, kernel_launch *launch,
                        launch_error *error)
{
    error->key = "shared";
    return launch_read_shared(json_get_text(params, error->key), names, &launch->shared_bytes,
                              &error->cause);
}

bool launch_read(const json_t *params, const char *folder, kernel_launch *launch,
                 launch_error *error)
{
    const json_t *tolerance = json_object_get(params, "tolerance");
    *launch = (kernel_launch){.tolerance = tolerance ? json_number_value(tolerance) : -1};
    json_t *names = launch_grid_names(params);
    json_object_set(names, NAMES_PARAMS, (json_t *)params);
    bool ok = read_grid(params, names, launch, error) &&
              read_arguments(params, names, folder, launch, error) &&
              read_shared(params, names, launch, error) && steps_read(params, names, launch, error);
    json_decref(names);
    return ok;
}

argument *launch_argument(const kernel_launch *launch, const char *name)
{
    for (size_t i = 0; i < launch->arg_count; i++)
        if (text_equal(launch->args[i].name, name))
            return &launch->args[i];
    return NULL;
}

bool launch_read_case(const json_t *params, const json_t *attachment, kernel_launch *launch,
                      launch_error *error)
{
    if (!launch_read(params, json_get_text(attachment, "folder"), launch, error))
        return false;
    error->key = "reference";
    const char *name;
    json_t *path;
    json_object_foreach (json_object_get(attachment, "answers"), name, path) {
        argument *arg = launch_argument(launch, name);
        if (!arg || !argument_needs_peer(arg))
            continue;
        arg->by_reference = true;
        if (!npy_open(json_string_value(path), &arg->expected, &error->cause) ||
            !check_count(arg, &arg->expected, json_string_value(path), &error->cause))
            return false;
    }
    return true;
}

void launch_clear(kernel_launch *launch)
{
    for (size_t i = 0; i < launch->step_count; i++) {
        free(launch->steps[i].entry);
        free(launch->steps[i].args);
    }
    free(launch->steps);
    for (size_t i = 0; i < launch->arg_count; i++)
        argument_clear(&launch->args[i]);
    free(launch->args);
    *launch = (kernel_launch){0};
}

static bool read_amount(const json_t *params, const char *key, const json_t *names, double *amount,
                        launch_error *error)
{
    error->key = key;
    const char *text = json_get_text(params, key);
    if (text && !expression_real(text, names, amount, &error->cause))
        return false;
    return (*amount >= 0 && *amount <= 1e30) ||
           value_refuse(&error->cause, QUOTED " comes to %g, which is out of range", text, *amount);
}

bool launch_work(const json_t *params, work_count *work, launch_error *error)
{
    *work = (work_count){.ops = 1};
    kernel_launch grid = {0};
    json_t *names = launch_grid_names(params);
    bool ok = read_grid(params, names, &grid, error) &&
              read_amount(params, "bytes", names, &work->bytes, error) &&
              read_amount(params, "flops", names, &work->flops, error);
    json_decref(names);
    return ok;
}

bool launch_imply_size(json_t *params, const char *folder, launch_error *error)
{
    json_t *value;
    json_object_foreach (params, error->key, value) {
        if (json_object_get(params, "size") || !ascii_prefix(error->key, "arg."))
            continue;
        argument arg;
        bool ok = argument_read(json_string_value(value), NULL, &arg, &error->cause) &&
                  (!arg.path || open_array(folder, arg.path, &arg.file, &error->cause));
        if (ok && arg.path)
            json_set_count(params, "size", arg.file.count / arg.file.lanes);
        argument_clear(&arg);
        if (!ok)
            return false;
    }
    return true;
}
