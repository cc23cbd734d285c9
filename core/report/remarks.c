#include "report/remarks.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

void remarks_add(remarks *list, cell *shown, const result_row *row)
{
    *ARRAY_PUSH(list->items, list->count) = (struct remarked){shown, row};
}

typedef struct remark {
    const char *code, *text;
} remark;

static bool is_unchecked(const result_row *row)
{
    return (!row->check || strcmp(row->check, "none") == 0) && !row_note_text(row, "unchecked");
}

static size_t remark_count(const result_row *row)
{
    return json_array_size(row->notes) + is_unchecked(row);
}

/* Without text if it is no footnote's business. */
static remark remark_at(const result_row *row, size_t index)
{
    const json_t *note = json_array_get(row->notes, index);
    if (!note)
        return (remark){"unchecked", "unchecked: nothing confirmed the answer"};
    const char *code = json_get_text(note, "code"), *text = json_get_text(note, "text");
    /* A verdict has a column; and "trusted" must never stand for "not trusted". */
    return (remark){code ? code : text, text_equal(code, "verdict") ? NULL : text};
}

/* {code: {"text", "rows", "varies"}} */
static json_t *tally(const remarks *list)
{
    json_t *codes = json_object();
    for (size_t i = 0; i < list->count; i++) {
        const result_row *row = list->items[i].row;
        for (size_t n = 0; n < remark_count(row); n++) {
            remark note = remark_at(row, n);
            if (!note.text)
                continue;
            json_t *seen = json_object_get(codes, note.code);
            if (!seen) {
                seen = json_pack("{sssi}", "text", note.text, "rows", 0);
                json_object_set_new(codes, note.code, seen);
            }
            json_t *rows = json_object_get(seen, "rows");
            json_integer_set(rows, json_integer_value(rows) + 1);
            if (!json_text_is(seen, "text", note.text))
                json_object_set(seen, "varies", json_true());
        }
    }
    return codes;
}

static char *footnote_text(const json_t *seen)
{
    return text_format("%s%s", json_object_get(seen, "varies") ? "e.g. " : "",
                       json_get_text(seen, "text"));
}

void remarks_finish(remarks *list, table *into)
{
    json_t *codes = tally(list);
    for (size_t i = 0; i < list->count; i++) {
        const result_row *row = list->items[i].row;
        for (size_t n = 0; n < remark_count(row); n++) {
            remark note = remark_at(row, n);
            if (!note.text)
                continue;
            const json_t *seen = json_object_get(codes, note.code);
            char *text = footnote_text(seen);
            if (json_get_count(seen, "rows") != list->count)
                table_footnote(into, list->items[i].shown, note.code, text, TONE_PLAIN);
            else if (i == 0)
                entries_add(&into->notes, NULL, text_format("All rows: %s", text), TONE_PLAIN);
            free(text);
        }
    }
    json_decref(codes);
    free(list->items);
    *list = (remarks){0};
}
