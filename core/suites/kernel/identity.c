#include "suites/kernel/identity.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

/* Takes over `text`. */
static void set_text(json_t *identity, const char *key, char *text)
{
    json_set_text(identity, key, text);
    free(text);
}

/* Without its folder. A sweep's second file of one name is "x.npy#2". */
static char *file_name(const char *key, const char *path, json_t *paths)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    char *place = text_format("%s/%s", key, name);
    if (!json_object_get(paths, place))
        json_object_set_new_nocheck(paths, place, json_object());
    json_t *namesakes = json_object_get(paths, place);
    free(place);
    if (!json_object_get(namesakes, path))
        json_set_count(namesakes, path, json_object_size(namesakes) + 1);
    const uint64_t number = json_get_count(namesakes, path);
    return number > 1 ? text_format("%s#%" PRIu64, name, number) : text_copy(name);
}

static char *value_text(const argument *arg)
{
    const element_type *type = arg->type;
    if (type->kind == 'f')
        return text_format("%.*g", type->bytes == 8 ? 17 : 9, element_get(type, arg->value));
    const uint64_t bits = element_get_bits(type, arg->value);
    return type->kind == 'i' ? text_format("%" PRId64, (int64_t)bits)
                             : text_format("%" PRIu64, bits);
}

static char *fill_text(const char *key, const argument *arg, json_t *paths)
{
    if (arg->fill == FILL_FILE)
        return file_name(key, arg->path, paths);
    if (arg->fill == FILL_INDEX)
        return text_copy("index");
    char *value = value_text(arg);
    char *text = text_format("%s(%s)", arg->fill == FILL_RANDOM ? "random" : "fill", value);
    free(value);
    return text;
}

static char *argument_text(const char *key, const argument *arg, json_t *paths)
{
    if (arg->role == ROLE_SCALAR) {
        char *value = value_text(arg);
        char *text = text_format("%s %s", arg->type->name, value);
        free(value);
        return text;
    }
    const bool filled = arg->role == ROLE_IN || arg->role == ROLE_INOUT;
    char *fill = filled ? fill_text(key, arg, paths) : NULL;
    char *text = text_format("%s %s[%" PRIu64 "]%s%s", argument_role_name(arg->role),
                             arg->type->name, arg->count, fill ? " " : "", fill ? fill : "");
    free(fill);
    return text;
}

static void add_argument(json_t *identity, const json_t *params, const argument *arg, json_t *paths)
{
    char *key = text_format("arg.%s", arg->name);
    set_text(identity, key, argument_text(key, arg, paths));
    free(key);
    key = text_format("expect.%s", arg->name);
    const char *expected = json_get_text(params, key);
    if (expected)
        set_text(identity, key, file_name(key, arg->unchecked ? "any" : expected, paths));
    free(key);
}

static char *extents_text(const uint64_t sides[3])
{
    return text_format("%" PRIu64 "x%" PRIu64 "x%" PRIu64, sides[0], sides[1], sides[2]);
}

json_t *identity_of(const json_t *params, const kernel_launch *launch, work_count work,
                    json_t *paths)
{
    json_t *identity = json_object();
    for (size_t i = 0; i < launch->arg_count; i++)
        add_argument(identity, params, &launch->args[i], paths);
    set_text(identity, "threads", extents_text(launch->threads));
    set_text(identity, "group", extents_text(launch->group));
    json_set_count(identity, "shared", launch->shared_bytes);
    set_text(identity, "bytes", text_format("%.15g", work.bytes));
    set_text(identity, "flops", text_format("%.15g", work.flops));
    return identity;
}
