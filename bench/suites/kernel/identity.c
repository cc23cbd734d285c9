#include "suites/kernel/identity.h"

#include "base/text.h"
#include "suites/kernel/source.h"
#include "suites/kernel/steps.h"

#include <inttypes.h>
#include <string.h>

/* Takes over `text`. */
static void set_text(json_t *identity, const char *key, char *text)
{
    json_set_text(identity, key, text);
    free(text);
}

/* With a hash, since a kernel's time may follow its data, and files in two folders share a name. */
static char *input_name(const argument *arg, json_t *hashes)
{
    if (!json_object_get(hashes, arg->path))
        json_object_set_new_nocheck(
            hashes, arg->path,
            json_sprintf("%016" PRIx64,
                         hash_bytes(HASH_START, arg->file.mapping, arg->file.mapping_bytes)));
    return text_format("%s#%s", basename(arg->path), json_get_text(hashes, arg->path));
}

static char *fill_text(const argument *arg, json_t *hashes)
{
    if (arg->fill == FILL_FILE)
        return input_name(arg, hashes);
    if (arg->fill == FILL_COMPOUND)
        return compound_text(&arg->whole);
    if (arg->fill == FILL_INDEX)
        return text_copy("index");
    char *value = number_text(arg->type, arg->value);
    char *text = text_format("%s(%s)", arg->fill == FILL_RANDOM ? "random" : "fill", value);
    free(value);
    return text;
}

static char *argument_text(const argument *arg, json_t *hashes)
{
    if (arg->role == ROLE_SCALAR && arg->fill == FILL_COMPOUND)
        return compound_text(&arg->whole);
    if (arg->role == ROLE_SCALAR) {
        char *value = number_text(arg->type, arg->value);
        char *text = text_format("%s %s", arg->type->name, value);
        free(value);
        return text;
    }
    const bool filled = arg->role == ROLE_IN || arg->role == ROLE_INOUT;
    char *fill = filled ? fill_text(arg, hashes) : NULL;
    char *text = text_format("%s %s[%" PRIu64 "]%s%s",
                             arg->is_constant ? "constant" : argument_role_name(arg->role),
                             arg->type->name, arg->count, fill ? " " : "", fill ? fill : "");
    free(fill);
    return text;
}

static void add_argument(json_t *identity, const json_t *params, const argument *arg,
                         json_t *hashes)
{
    char *key = text_format("arg.%s", arg->name);
    set_text(identity, key, argument_text(arg, hashes));
    free(key);
    key = text_format("expect.%s", arg->name);
    const char *expected = json_get_text(params, key);
    if (expected)
        json_set_text(identity, key, arg->unchecked ? "any" : basename(expected));
    free(key);
}

json_t *identity_of(const json_t *params, const kernel_launch *launch, work_count work,
                    json_t *hashes)
{
    json_t *identity = json_object();
    for (size_t i = 0; i < launch->arg_count; i++)
        add_argument(identity, params, &launch->args[i], hashes);
    set_text(identity, "threads", extents_text(launch->threads));
    set_text(identity, "group", extents_text(launch->group));
    json_set_count(identity, "shared", launch->shared_bytes);
    set_text(identity, "bytes", text_format("%.15g", work.bytes));
    set_text(identity, "flops", text_format("%.15g", work.flops));
    steps_identify(launch, identity);
    return identity;
}
