#include "config/cases.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"
#include "base/ascii.h"

#include <string.h>

/* A setting, and which of its values the case in hand has. */
typedef struct axis {
    const setting *key;
    size_t item;
    uint64_t step;
    uint64_t nth;   /* among all its values */
    size_t tracked; /* its number in the record of unused values, or SIZE_MAX */
    bool open;      /* left to a search, so it stays at its first value */
} axis;

typedef struct axes {
    axis *items;
    size_t count;
    bool searched;
} axes;

static void add_axis(axes *list, const setting *key)
{
    if (key)
        ARRAY_PUSH(list->items, list->count)->key = key;
}

static axes axes_of(const suite_keys *kind, const scope *keys)
{
    axes list = {0};
    for (const key_spec *spec = kind->keys; spec && spec->name; spec++) {
        if (!(spec->flags & KEY_PREFIX))
            add_axis(&list, scope_find(keys, spec->name));
        for (size_t i = 0; spec->flags & KEY_PREFIX && i < keys->count; i++)
            if (keys->settings[i].spec == spec)
                add_axis(&list, &keys->settings[i]);
    }
    add_axis(&list, scope_find(keys, "mode"));
    add_axis(&list, scope_find(keys, "wait"));
    add_axis(&list, scope_find(keys, "idle"));
    for (size_t i = 0; i < list.count; i++) {
        const key_spec *spec = list.items[i].key->spec;
        for (axis *one = list.items; spec->opens && one < list.items + list.count; one++)
            one->open = one->key->value_count > 1 && spec->opens(one->key->name);
        list.searched |= spec->opens != NULL;
    }
    return list;
}

/* False after the last combination. */
static bool axes_advance(const axes *list)
{
    for (size_t i = list->count; i-- > 0;) {
        axis *one = &list->items[i];
        if (one->open)
            continue;
        one->nth++;
        if (++one->step < one->key->items[one->item].count)
            return true;
        one->step = 0;
        if (++one->item < one->key->item_count)
            return true;
        one->item = one->nth = 0;
    }
    return false;
}

uint64_t cases_count(const suite_keys *kind, const scope *keys, const setting **longest)
{
    axes list = axes_of(kind, keys);
    uint64_t count = 1;
    *longest = NULL;
    for (size_t i = 0; i < list.count; i++) {
        const setting *key = list.items[i].key;
        if (list.items[i].open && key->value_count <= CONFIG_MAX_CASES)
            continue;
        count = size_mul(count, key->value_count);
        if (!*longest || key->value_count > (*longest)->value_count)
            *longest = key;
    }
    free(list.items);
    return count;
}

static json_t *params_of(const axes *list, json_t **label)
{
    json_t *params = json_object();
    *label = NULL;
    for (size_t i = 0; i < list->count; i++) {
        const axis *one = &list->items[i];
        const setting_item *item = &one->key->items[one->item];
        if (json_object_set_new_nocheck(params, one->key->name,
                                        setting_value(one->key, item, one->step)) != 0)
            memory_exhausted();
        if (!*label)
            *label = item->label;
    }
    if (json_get_real(params, "idle") == 0)
        json_object_del(params, "idle");
    return params;
}

static json_t *quoted_keys(const axes *list)
{
    json_t *quoted = json_object();
    for (const axis *one = list->items; one < list->items + list->count; one++)
        if (one->key->items[one->item].quoted)
            json_object_set_new_nocheck(quoted, one->key->name, json_true());
    return quoted;
}

static json_t *open_keys(const axes *list)
{
    json_t *open = list->searched ? json_object() : NULL;
    for (const axis *one = list->items; one < list->items + list->count; one++) {
        json_t *values = one->open ? json_ensure(open, one->key->name, JSON_OBJECT) : NULL;
        for (size_t i = 0; values && i < one->key->item_count; i++) {
            const setting_item *item = &one->key->items[i];
            for (uint64_t n = 0; n < item->count; n++) {
                json_t *value = setting_value(one->key, item, n);
                json_object_set_new(values, json_string_value(value), json_boolean(item->quoted));
                json_decref(value);
            }
        }
    }
    return open;
}

static void track_values(const axes *list, const case_context *context)
{
    for (axis *one = list->items; one < list->items + list->count; one++) {
        const bool judged =
            one->key->given && !one->open && (context->all_sections || !one->key->inherited);
        one->tracked = judged ? unused_track(context->values, one->key) : SIZE_MAX;
    }
}

static void note_values(const axes *list, const case_draft *draft, bool kept, unused_values *values)
{
    for (const axis *one = list->items; one < list->items + list->count; one++)
        if (one->tracked != SIZE_MAX)
            unused_note(values, one->tracked, one->nth,
                        kept ? json_get_text(draft->overruled, one->key->name) : draft->message);
}

static sampling sampling_of(const scope *keys)
{
    const json_t *warmup = scope_value(keys, "warmup");
    return (sampling){
        .time = json_number_value(scope_value(keys, "time")),
        .noise = json_number_value(scope_value(keys, "noise")),
        .timeout = json_number_value(scope_value(keys, "timeout")),
        .skip_over = json_number_value(scope_value(keys, "skip_over")),
        .samples = (uint64_t)json_integer_value(scope_value(keys, "samples")),
        .warmup = warmup ? json_integer_value(warmup) : -1,
        .seed = (uint64_t)json_integer_value(scope_value(keys, "seed")),
        .energy = text_equal(json_string_value(scope_value(keys, "energy")), "on"),
    };
}

static char *baseline_of(const suite_keys *kind, const scope *keys)
{
    const char *name = json_string_value(scope_value(keys, "baseline"));
    if (!name)
        return text_copy(kind->baseline);
    return ascii_same(name, "none") ? NULL : ascii_to_lower(text_copy(name));
}

static json_t *given_keys(const scope *keys)
{
    json_t *given = json_object();
    for (; keys; keys = keys->outer)
        for (size_t i = 0; i < keys->count; i++)
            if (keys->settings[i].given)
                json_object_set_new(given, keys->settings[i].name, json_true());
    return given;
}

typedef struct expansion {
    plan_section *section;
    const char *suite_name;
    const scope *keys;
    place at;
    complaints *log;
    plan_case model;
    json_t *index_by_name;
} expansion;

static place place_of_key(const expansion *work, const char *name)
{
    const setting *key = scope_find(work->keys, name);
    return key && key->given ? key->at : work->at;
}

/* Takes over the draft's params and attachment, unless an equal case is there already. */
static void keep_draft(expansion *work, case_draft *draft, json_t *label)
{
    plan_section *section = work->section;
    plan_case item = work->model;
    item.params = draft->params;
    item.attachment = draft->attachment;
    item.label = json_string_value(label);
    char *name = case_name(work->suite_name, item.params, item.attachment);
    const json_t *earlier = json_object_get(work->index_by_name, name);
    if (!earlier) {
        json_set_count(work->index_by_name, name, section->case_count);
        json_array_append(section->labels, label);
        *ARRAY_PUSH(section->cases, section->case_count) = item;
        draft->params = draft->attachment = NULL;
    } else if (label &&
               !text_equal(item.label, section->cases[json_integer_value(earlier)].label)) {
        complain_mildly(work->log, work->at,
                        QUOTED " is the same case as an earlier one, and is measured once",
                        item.label);
    }
    free(name);
}

void cases_make(plan_section *section, const suite_keys *kind, const scope *keys, place at,
                const case_context *context)
{
    complaints *log = context->log;
    section->suite = kind->suite;
    section->labels = json_array();
    section->baseline = baseline_of(kind, keys);
    expansion work = {section, kind->name, keys, at, log, .index_by_name = json_object()};
    work.model = (plan_case){.suite = kind->suite,
                             .section = section->name,
                             .sampling = sampling_of(keys),
                             .baseline = section->baseline};
    json_t *given = given_keys(keys);
    json_t *memo = json_object();
    axes list = axes_of(kind, keys);
    track_values(&list, context);
    json_t *open = open_keys(&list);
    section->searched = list.searched;
    case_draft objection = {0};
    draft_verdict verdict;
    do {
        json_t *label;
        json_t *quoted = quoted_keys(&list);
        case_draft draft = {.params = params_of(&list, &label),
                            .folder = context->folder,
                            .given = given,
                            .quoted = quoted,
                            .backend_options = context->backend_options,
                            .open = open,
                            .memo = memo,
                            .overruled = json_object()};
        verdict = kind->refine ? kind->refine(&draft) : DRAFT_KEEP;
        note_values(&list, &draft, verdict == DRAFT_KEEP, context->values);
        if (verdict == DRAFT_KEEP)
            keep_draft(&work, &draft, label);
        else if (verdict == DRAFT_ERROR || !*objection.message)
            objection = draft;
        json_decref(draft.params);
        json_decref(draft.attachment);
        json_decref(draft.overruled);
        json_decref(quoted);
    } while (verdict != DRAFT_ERROR && axes_advance(&list));

    if (verdict == DRAFT_ERROR)
        complain(log, place_of_key(&work, objection.key), "%s", objection.message);
    else if (section->case_count == 0)
        complain(log, place_of_key(&work, objection.key), "[%.80s] selects nothing: %s",
                 section->name, objection.message);
    free(list.items);
    json_decref(open);
    json_decref(memo);
    json_decref(given);
    json_decref(work.index_by_name);
}
