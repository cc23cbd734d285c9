#include "results/fields.h"

#include "base/memory.h"
#include "base/text.h"

#include <limits.h>
#include <math.h>
#include <string.h>

static json_t *amount_to_json(double amount)
{
    if (!amount_in_range(amount))
        return json_integer(0);
    bool whole = amount < 0x1p63 && amount == floor(amount);
    return whole ? json_integer((json_int_t)amount) : json_real(amount);
}

static json_t *runs_to_json(const time_summary *time)
{
    json_t *runs = json_array();
    for (size_t i = 0; i < time->run_count; i++)
        if (amount_in_range(time->runs[i]))
            json_array_append_new(runs, amount_to_json(time->runs[i]));
    return runs;
}

/* NULL if the member is left out. */
static json_t *field_to_json(const field *member, const void *place, json_t *unknown)
{
    bool sparse = member->flags & FIELD_SPARSE;
    switch (member->type) {
    case FIELD_TEXT:
        return json_text(*(char *const *)place);
    case FIELD_FLAG:
        return json_boolean(*(const bool *)place);
    case FIELD_INT:
        return amount_to_json(*(const int *)place);
    case FIELD_COUNT: {
        uint64_t count = *(const uint64_t *)place;
        return sparse && !count ? NULL : amount_to_json((double)count);
    }
    case FIELD_AMOUNT:
        return amount_to_json(*(const double *)place);
    case FIELD_STATUS:
        return json_text(outcome_name(*(const outcome *)place));
    case FIELD_OBJECT:
    case FIELD_OBJECTS: {
        json_t *value = *(json_t *const *)place;
        if (value || sparse)
            return json_incref(value);
        return member->type == FIELD_OBJECT ? json_object() : json_array();
    }
    case FIELD_RUNS:
        return runs_to_json(place);
    case FIELD_GROUP:
        if (member->group->exists && !member->group->exists(place))
            break;
        return fields_to_json(member->group->fields, place, json_object_get(unknown, member->name));
    case FIELD_APART:
        break;
    }
    return json_null();
}

json_t *fields_to_json(const field *table, const void *owner, json_t *unknown)
{
    json_t *object = json_object();
    for (const field *member = table; member->name; member++) {
        json_t *value = field_to_json(member, (const char *)owner + member->offset, unknown);
        if (value)
            json_object_set_new_nocheck(object, member->name, value);
    }
    json_object_update_missing(object, unknown);
    return object;
}

static bool read_amount(const json_t *value, double *amount, fault *why)
{
    *amount = json_number_value(value);
    if (!json_is_number(value))
        return fields_refuse(why, "expected a number");
    return *amount == 0 || amount_in_range(*amount) ||
           fields_refuse(why, "%g is %s", *amount, *amount < 0 ? "negative" : "out of range");
}

static bool read_whole(const field *member, const json_t *value, void *place, fault *why)
{
    double number, most = member->type == FIELD_INT ? INT_MAX : 0x1p53;
    if (!read_amount(value, &number, why))
        return false;
    if (number > most || number != floor(number))
        return fields_refuse(why, "%g is not a whole number from 0 to %.0f", number, most);
    if (member->type == FIELD_INT)
        *(int *)place = (int)number;
    else
        *(uint64_t *)place = (uint64_t)number;
    return true;
}

static bool read_runs(const json_t *value, time_summary *time, fault *why)
{
    for (size_t i = 0; i < json_array_size(value); i++) {
        double *median = ARRAY_PUSH(time->runs, time->run_count);
        if (!read_amount(json_array_get(value, i), median, why))
            return false;
        if (*median == 0)
            return fields_refuse(why, "a time is zero");
    }
    return json_is_array(value) || fields_refuse(why, "expected an array");
}

static bool read_tree(const field *member, json_t *value, json_t **place, fault *why)
{
    json_decref(*place);
    *place = json_incref(value);
    if (member->type == FIELD_OBJECT)
        return json_is_object(value) || fields_refuse(why, "expected an object");
    bool valid = json_is_array(value);
    for (size_t i = 0; i < json_array_size(value); i++)
        valid = valid && json_is_object(json_array_get(value, i));
    return valid || fields_refuse(why, "expected an array of objects");
}

static void keep_unknown(json_t **unknown, const char *name, json_t *value)
{
    if (!*unknown)
        *unknown = json_object();
    json_object_set(*unknown, name, value);
}

static bool read_group(const field *member, const json_t *value, void *place, json_t **unknown,
                       fault *why)
{
    const field_group *group = member->group;
    json_t *own = NULL;
    bool valid = fields_from_json(group->fields, value, place, &own, why) &&
                 (!group->finish || group->finish(value, place, why));
    if (own)
        keep_unknown(unknown, member->name, own);
    json_decref(own);
    return valid;
}

static bool field_from_json(const field *member, json_t *value, void *place, json_t **unknown,
                            fault *why)
{
    const char *text = json_string_value(value);
    switch (member->type) {
    case FIELD_TEXT:
        *(char **)place = text_copy(text);
        return text || fields_refuse(why, "expected a string");
    case FIELD_FLAG:
        *(bool *)place = json_is_true(value);
        return json_is_boolean(value) || fields_refuse(why, "expected true or false");
    case FIELD_INT:
    case FIELD_COUNT:
        return read_whole(member, value, place, why);
    case FIELD_AMOUNT:
        return read_amount(value, place, why);
    case FIELD_STATUS:
        if (!text)
            return fields_refuse(why, "expected a string");
        return outcome_parse(text, place) ||
               fields_refuse(why, "\"%.40s\" is not ok, skipped, wrong or failed", text);
    case FIELD_OBJECT:
    case FIELD_OBJECTS:
        return read_tree(member, value, place, why);
    case FIELD_RUNS:
        return read_runs(value, place, why);
    case FIELD_GROUP:
        return read_group(member, value, place, unknown, why);
    case FIELD_APART:
        break;
    }
    return true;
}

bool fields_from_json(const field *table, const json_t *object, void *owner, json_t **unknown,
                      fault *why)
{
    if (!json_is_object(object))
        return fields_refuse(why, "expected an object");
    size_t known = 0;
    for (const field *member = table; member->name; member++) {
        json_t *value = json_object_get(object, member->name);
        known += value != NULL;
        if (!value || json_is_null(value)) {
            if (member->flags & FIELD_REQUIRED)
                return fields_refuse(why, "\"%s\" is missing", member->name);
        } else if (!field_from_json(member, value, (char *)owner + member->offset, unknown, why)) {
            return fields_refuse(why, "%s, in \"%s\"", why->text, member->name);
        }
    }
    if (known == json_object_size(object))
        return true;
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)object, name, value) {
        const field *member = table;
        while (member->name && strcmp(member->name, name) != 0)
            member++;
        if (!member->name)
            keep_unknown(unknown, name, value);
    }
    return true;
}

void fields_unshare(const field *table, void *owner)
{
    for (const field *member = table; member->name; member++) {
        void *place = (char *)owner + member->offset;
        time_summary *time = place;
        if (member->type == FIELD_TEXT)
            *(char **)place = text_copy(*(char **)place);
        else if (member->type == FIELD_OBJECT || member->type == FIELD_OBJECTS)
            *(json_t **)place = json_deep_copy(*(json_t **)place);
        else if (member->type == FIELD_GROUP)
            fields_unshare(member->group->fields, place);
        else if (member->type == FIELD_RUNS && time->runs)
            time->runs = memcpy(memory_resize(NULL, time->run_count, sizeof(double)), time->runs,
                                time->run_count * sizeof(double));
    }
}

void fields_free(const field *table, void *owner)
{
    for (const field *member = table; member->name; member++) {
        void *place = (char *)owner + member->offset;
        if (member->type == FIELD_TEXT)
            free(*(char **)place);
        else if (member->type == FIELD_OBJECT || member->type == FIELD_OBJECTS)
            json_decref(*(json_t **)place);
        else if (member->type == FIELD_GROUP)
            fields_free(member->group->fields, place);
        else if (member->type == FIELD_RUNS)
            free(((time_summary *)place)->runs);
    }
}
