/* Finds the reference's case, and holds its buffers to ours. */
#include "suites/kernel/reference.h"

#include "base/text.h"
#include "base/ascii.h"
#include "suites/kernel/kernel.h"
#include "suites/kernel/sweep.h"

#include <inttypes.h>
#include <string.h>

#define MOST_COMBINATIONS 100000 /* that are tried against its `where` */

/* Ours alone if it is among them, since a list of inputs or radii may be of different problems. A
 * new array. */
static json_t *narrow_choices(const char *key, json_t *choices, const json_t *params)
{
    const bool sets_problem =
        ascii_prefix(key, "arg.") || ascii_prefix(key, "define.") || text_equal(key, "entry");
    char *ours = sets_problem ? json_as_text(json_object_get(params, key)) : NULL;
    json_t *same = sweep_is_tunable(key) ? NULL : json_array_get(choices, 0);
    for (size_t i = 0; ours && i < json_array_size(choices); i++) {
        char *theirs = json_as_text(json_object_get(json_array_get(choices, i), "value"));
        same = text_equal(ours, theirs) ? json_array_get(choices, i) : same;
        free(theirs);
    }
    free(ours);
    return same ? json_pack("[O]", same) : json_incref(choices);
}

/* The section's own expected files are for its own sizes. */
static bool is_needed(const char *key, const json_t *value)
{
    return ascii_prefix(key, "expect.") ? ascii_same(json_string_value(value), "any")
                                        : !text_has_word("reference cache budget", key);
}

/* By key, the values that would serve for our case. A new object. */
static json_t *list_choices(const json_t *named, const json_t *ours)
{
    json_t *lists = json_object();
    const char *key;
    json_t *choices;
    json_object_foreach (json_object_get(named, "keys"), key, choices) {
        if (is_needed(key, json_object_get(json_array_get(choices, 0), "value")))
            json_object_set_new(lists, key, narrow_choices(key, choices, ours));
    }
    if (json_object_get(ours, "size"))
        json_object_set_new(lists, "size",
                            json_pack("[{sO}]", "value", json_object_get(ours, "size")));
    return lists;
}

/* Sets `other`'s params and attachment to the nth combination's. False if there are fewer. */
static bool refine_nth(json_t *lists, uint64_t nth, case_draft *other, draft_verdict *verdict)
{
    json_t *quoted = json_object(), *given = json_object();
    json_object_clear(other->params);
    const char *key;
    json_t *choices;
    json_object_foreach (lists, key, choices) {
        const json_t *chosen = json_array_get(choices, nth % json_array_size(choices));
        nth /= json_array_size(choices);
        json_object_set(other->params, key, json_object_get(chosen, "value"));
        if (json_is_true(json_object_get(chosen, "quoted")))
            json_object_set(quoted, key, json_true());
        if (json_is_true(json_object_get(chosen, "given")))
            json_object_set(given, key, json_true());
    }
    json_set_text(other->params, "mode", "direct");
    json_set_text(other->params, "wait", "spin");
    other->quoted = quoted;
    other->given = given;
    if (nth == 0)
        *verdict = kernel_refine_case(other);
    json_decref(quoted);
    json_decref(given);
    return nth == 0;
}

/* The `params` and `attachment` of the first combination that its `where` keeps, which the
 * section's cases share; NULL after an error. */
static json_t *case_of(const case_draft *draft, const json_t *named, value_error *why)
{
    json_t *made = json_ensure(draft->memo, "reference_cases", JSON_OBJECT);
    json_t *lists = list_choices(named, draft->params);
    char *key = json_as_text(lists);
    case_draft other = {.params = json_object(),
                        .folder = draft->folder,
                        .backend_options = draft->backend_options,
                        .memo = json_ensure(draft->memo, "reference_memo", JSON_OBJECT)};
    const uint64_t tries = json_object_get(made, key) ? 0 : MOST_COMBINATIONS;
    draft_verdict verdict = DRAFT_OMIT;
    for (uint64_t nth = 0; verdict == DRAFT_OMIT && nth < tries; nth++)
        if (!refine_nth(lists, nth, &other, &verdict))
            break;
    if (verdict == DRAFT_KEEP)
        json_object_set_new(
            made, key, json_pack("{sOsO}", "params", other.params, "attachment", other.attachment));
    json_t *found = json_object_get(made, key);
    if (!found)
        value_error_set(why, "in [%.80s], %.300s", json_get_text(named, "section"), other.message);
    free(key);
    json_decref(lists);
    json_decref(other.params);
    json_decref(other.attachment);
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
                   value_error *why)
{
    if (!json_is_object(named))
        return value_refuse(why, "set it in the section that it is to check, not in [global]");
    json_t *found = case_of(draft, named, why);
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

bool reference_attach(case_draft *draft, const kernel_launch *launch)
{
    const json_t *named = json_object_get(draft->params, "reference");
    value_error why;
    if (!named || attach(draft, named, launch, &why))
        return true;
    char *message = text_format("reference: %s", why.text);
    draft_reject(draft, DRAFT_ERROR, "reference", message);
    free(message);
    return false;
}

void reference_leave_name(json_t *params)
{
    json_t *name = json_object_get(json_object_get(params, "reference"), "name");
    if (name)
        json_object_set(params, "reference", name);
}
