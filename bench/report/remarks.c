#include "report/remarks.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/view.h"

#include <string.h>

void remarks_add(remarks *list, cell *shown, const result_row *row, report_metric clock)
{
    *ARRAY_PUSH(list->items, list->count) = (struct remarked){shown, row, clock};
}

static bool is_unchecked(const result_row *row)
{
    return (!row->check || strcmp(row->check, "none") == 0) && !row_note_text(row, "unchecked");
}

/* What the row's ± leaves out, or why it has none; NULL if it is as the page explains it. */
static const char *doubt_of_spread(const result_row *row, report_metric clock)
{
    const time_summary *time = row_time(row, clock);
    if (!time || time->workers || time->run_count > 1 || time->samples < 2)
        return NULL;
    return time_has_interval(time) ? "± covers one process only, and another run can differ by more"
                                   : "too few samples for an interval";
}

/* Sets {its kind: the text}. The kind is the text without its figures, unless they are its point.
 */
static void add_remark(json_t *remarks_of_row, const char *text, bool exact)
{
    char *kind = text_copy(text), *end = kind;
    for (const char *at = text; *at; at++) {
        if (exact || !strchr("0123456789.", *at))
            *end++ = *at;
    }
    *end = '\0';
    json_object_set_new_nocheck(remarks_of_row, kind, json_text(text));
    free(kind);
}

/* `known` keeps them, since a thousand files' rows may share one array of notes. */
static json_t *remarks_of(json_t *known, const remarks *list, size_t index)
{
    const result_row *row = list->items[index].row;
    const report_metric clock = list->items[index].clock;
    const char *doubt = doubt_of_spread(row, clock);
    const suite_view *view = view_of(row->suite);
    const uintptr_t key[] = {(uintptr_t)row->notes, (uintptr_t)view, is_unchecked(row), clock,
                             (uintptr_t)doubt};
    json_t *found = json_object_getn(known, (const char *)key, sizeof key);
    if (found)
        return found;
    found = json_object();
    json_object_setn_new_nocheck(known, (const char *)key, sizeof key, found);
    if (is_unchecked(row))
        add_remark(found, "unchecked: nothing confirmed the answer", true);
    if (doubt)
        add_remark(found, doubt, true);
    for (size_t i = 0; i < json_array_size(row->notes); i++) {
        const json_t *note = json_array_get(row->notes, i);
        const char *code = json_get_text(note, "code");
        /* A verdict has a column of its own, and the ± shows how wide an interval is. */
        bool hidden = text_equal(code, "verdict") || text_equal(code, "unconverged") ||
                      (code && text_has_word(list->unshown, code)) ||
                      json_text_is(note, "clock", clock_name(other_clock(clock)));
        if (json_get_text(note, "text") && !hidden)
            add_remark(found, json_get_text(note, "text"),
                       code && text_has_word(view->exact_notes, code));
    }
    return found;
}

/* `kinds` is {kind: {"text", "rows", "varies"}}. */
static void count_kinds(json_t *kinds, json_t *own)
{
    for (void *at = json_object_iter(own); at; at = json_object_iter_next(own, at)) {
        json_t *text = json_object_iter_value(at);
        json_t *seen = json_object_get(kinds, json_object_iter_key(at));
        if (!seen) {
            seen = json_pack("{sO}", "text", text);
            json_object_set_new_nocheck(kinds, json_object_iter_key(at), seen);
        }
        json_set_count(seen, "rows", json_get_count(seen, "rows") + 1);
        if (!json_equal(json_object_get(seen, "text"), text))
            json_object_set(seen, "varies", json_true());
    }
}

static void mark(const remarks *list, size_t index, json_t *own, const json_t *kinds, table *into)
{
    for (void *at = json_object_iter(own); at; at = json_object_iter_next(own, at)) {
        const json_t *seen = json_object_get(kinds, json_object_iter_key(at));
        char *text = text_format("%s%s", json_object_get(seen, "varies") ? "for example: " : "",
                                 json_get_text(seen, "text"));
        if (json_get_count(seen, "rows") < list->count)
            table_footnote(into, list->items[index].shown, text_copy(text), TONE_PLAIN);
        else if (index == 0)
            entries_add(&into->notes, NULL, text_format("All figures: %s", text), TONE_PLAIN);
        free(text);
    }
}

void remarks_finish(remarks *list, table *into)
{
    json_t *kinds = json_object(), *known = json_object();
    for (size_t i = 0; i < list->count; i++)
        count_kinds(kinds, remarks_of(known, list, i));
    for (size_t i = 0; i < list->count; i++)
        mark(list, i, remarks_of(known, list, i), kinds, into);
    json_decref(known);
    json_decref(kinds);
    free(list->items);
    *list = (remarks){0};
}
