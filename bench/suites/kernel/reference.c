/* Finds the reference's case, and holds its buffers to ours. */
#include "suites/kernel/reference.h"

#include "base/text.h"
#include "base/ascii.h"

#include <inttypes.h>
#include <string.h>

/* Ours if it is among them, since a list of inputs or radii may be of different problems. */
static const json_t *choose_value(const char *key, const json_t *choices, const json_t *params)
{
    const bool sets_problem =
        ascii_prefix(key, "arg.") || ascii_prefix(key, "define.") || text_equal(key, "entry");
    char *ours = sets_problem ? json_as_text(json_object_get(params, key)) : NULL;
    const json_t *chosen = json_array_get(choices, 0);
    for (size_t i = 0; ours && i < json_array_size(choices); i++) {
        char *theirs = json_as_text(json_object_get(json_array_get(choices, i), "value"));
        chosen = text_equal(ours, theirs) ? json_array_get(choices, i) : chosen;
        free(theirs);
    }
    free(ours);
    return chosen;
}

/* The section's own expected files are for its own sizes. */
static bool is_needed(const char *key, const json_t *value)
{
    return ascii_prefix(key, "expect.") ? ascii_same(json_string_value(value), "any")
                                        : !text_has_word("reference cache budget", key);
}

static void choose_params(const json_t *named, const json_t *ours, json_t *params, json_t *quoted)
{
    const char *key;
    json_t *choices;
    json_object_foreach (json_object_get(named, "keys"), key, choices) {
        const json_t *chosen = choose_value(key, choices, ours);
        if (is_needed(key, json_object_get(chosen, "value")))
            json_object_set(params, key, json_object_get(chosen, "value"));
        if (json_is_true(json_object_get(chosen, "quoted")))
            json_object_set(quoted, key, json_true());
    }
    if (json_object_get(ours, "size"))
        json_object_set(params, "size", json_object_get(ours, "size"));
    json_set_text(params, "mode", "direct");
    json_set_text(params, "wait", "spin");
}

/* Its `params` and `attachment`, which the section's cases share; NULL after an error. */
static json_t *case_of(const case_draft *draft, const json_t *named,
                       draft_verdict (*refine)(case_draft *draft), value_error *why)
{
    json_t *made = json_ensure(draft->memo, "reference_cases", JSON_OBJECT);
    json_t *quoted = json_object();
    case_draft other = *draft;
    other.params = json_object();
    other.attachment = NULL;
    other.quoted = quoted;
    other.memo = json_ensure(draft->memo, "reference_memo", JSON_OBJECT);
    choose_params(named, draft->params, other.params, quoted);
    other.given = other.params;
    char *key = json_as_text(other.params);
    if (!json_object_get(made, key) && refine(&other) == DRAFT_KEEP)
        json_object_set_new(
            made, key, json_pack("{sOsO}", "params", other.params, "attachment", other.attachment));
    json_t *found = json_object_get(made, key);
    if (!found)
        value_error_set(why, "in [%.80s], %.300s", json_get_text(named, "section"), other.message);
    free(key);
    json_decref(other.params);
    json_decref(other.attachment);
    json_decref(quoted);
    return found;
}

static bool is_filled(const argument *arg)
{
    return arg->role == ROLE_IN || arg->role == ROLE_INOUT;
}

/* Floats may be wider there: random ones and constants are the same numbers but for rounding. */
static bool has_same_contents(const argument *ours, const argument *theirs)
{
    if (ours->fill != theirs->fill ||
        (ours->type != theirs->type && (ours->type->kind != 'f' || theirs->type->kind != 'f')))
        return false;
    if (ours->fill == FILL_FILE)
        return ours->file.mapping_bytes == theirs->file.mapping_bytes &&
               memcmp(ours->file.mapping, theirs->file.mapping, ours->file.mapping_bytes) == 0;
    unsigned char rounded[8];
    memcpy(rounded, theirs->value, sizeof rounded);
    if (ours->type != theirs->type)
        element_set_real(ours->type, rounded, element_get(theirs->type, theirs->value));
    return memcmp(ours->value, rounded, ours->type->block_bytes) == 0;
}

static bool check_buffer(const argument *ours, const argument *theirs, value_error *why)
{
    if (!ours || !argument_is_buffer(ours))
        return theirs->role != ROLE_IN ||
               (theirs->fill != FILL_RANDOM && theirs->fill != FILL_FILE) ||
               value_refuse(why, "its input %.80s is no buffer here", theirs->name);
    /* A struct holds settings, which like scalars may rightly differ. */
    if (ours->fill == FILL_COMPOUND && theirs->fill == FILL_COMPOUND)
        return true;
    if (ours->count != theirs->count)
        return value_refuse(why, "%.80s has %" PRIu64 " elements there, and %" PRIu64 " here",
                            ours->name, theirs->count, ours->count);
    if ((ours->type->kind == 'f') != (theirs->type->kind == 'f'))
        return value_refuse(why, "%.80s is %s there, and %s here", ours->name, theirs->type->name,
                            ours->type->name);
    if (is_filled(ours) && is_filled(theirs))
        return has_same_contents(ours, theirs) ||
               value_refuse(why, "%.80s has another type or fill there", ours->name);
    return (argument_is_output(ours) && argument_is_output(theirs)) ||
           value_refuse(why, "%.80s is %s there, and %s here", ours->name,
                        argument_role_name(theirs->role), argument_role_name(ours->role));
}

/* `streams` gets each buffer's place here, which decides its random contents. */
static bool check_buffers(const kernel_launch *ours, const kernel_launch *theirs, json_t *streams,
                          value_error *why)
{
    bool answers = false;
    for (const argument *arg = theirs->args; arg < theirs->args + theirs->arg_count; arg++) {
        const argument *own = launch_argument(ours, arg->name);
        if (!argument_is_buffer(arg))
            continue;
        if (!check_buffer(own, arg, why))
            return false;
        json_set_count(streams, arg->name,
                       own ? (size_t)(own - ours->args)
                           : ours->arg_count + json_object_size(streams));
        answers |= own && argument_is_output(own) && argument_needs_peer(arg);
    }
    return answers || value_refuse(why, "it has no output with the name of one here");
}

static bool attach(case_draft *draft, const json_t *named, const kernel_launch *launch,
                   draft_verdict (*refine)(case_draft *draft), value_error *why)
{
    if (!json_is_object(named))
        return value_refuse(why, "set it in the section that it is to check, not in [global]");
    json_t *found = case_of(draft, named, refine, why);
    if (!found)
        return false;
    kernel_launch theirs;
    launch_error error;
    json_t *streams = json_object();
    const bool ok = launch_read(json_object_get(found, "params"), draft->folder, &theirs, &error) &&
                    check_buffers(launch, &theirs, streams, &error.cause);
    if (ok)
        json_object_set_new(draft->attachment, "reference",
                            json_pack("{sOsOsO}", "params", json_object_get(found, "params"),
                                      "attachment", json_object_get(found, "attachment"), "streams",
                                      streams));
    json_decref(streams);
    launch_clear(&theirs);
    return ok || value_refuse(why, "[%.80s] must have the same buffers, but %.300s",
                              json_get_text(named, "section"), error.cause.text);
}

bool reference_attach(case_draft *draft, const kernel_launch *launch,
                      draft_verdict (*refine)(case_draft *draft))
{
    const json_t *named = json_object_get(draft->params, "reference");
    value_error why;
    if (named && !attach(draft, named, launch, refine, &why)) {
        char *message = text_format("reference: %s", why.text);
        draft_reject(draft, DRAFT_ERROR, "reference", message);
        free(message);
        return false;
    }
    if (named)
        json_object_set(draft->params, "reference", json_object_get(named, "name"));
    return true;
}
