#include "report/row_index.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/view.h"

size_t place_of(json_t *places, const char *key)
{
    if (!json_object_get(places, key))
        json_object_set_new_nocheck(places, key,
                                    json_integer((json_int_t)json_object_size(places)));
    return json_get_count(places, key);
}

size_t row_index_add(row_index *index, char *key, const result_row *row)
{
    if (!index->places)
        index->places = json_object();
    size_t place = place_of(index->places, key);
    if (place == index->count)
        *ARRAY_PUSH(index->rows, index->count) = row;
    free(key);
    return place;
}

const result_row *row_index_find(const row_index *index, char *key)
{
    const json_t *place = json_object_get(index->places, key);
    free(key);
    return place && index->count ? index->rows[json_integer_value(place)] : NULL;
}

void row_index_clear(row_index *index)
{
    free(index->rows);
    json_decref(index->places);
    *index = (row_index){0};
}

char *row_key(const char *device, const char *case_name)
{
    return text_format("%s\n%s", device, case_name);
}

char *params_key(json_t *params, const char *except)
{
    json_t *kept = json_object(), *value;
    const char *name;
    json_object_foreach (params, name, value) {
        if (!text_has_word(except, name))
            json_object_set(kept, name, value);
    }
    char *key = json_dumps(kept, JSON_SORT_KEYS);
    json_decref(kept);
    if (!key)
        memory_exhausted();
    return key;
}

const result_row *row_index_baseline(const row_index *index, const result_row *row)
{
    if (!row || !row->baseline_device || !row->baseline_case)
        return NULL;
    return row_index_find(index, row_key(row->baseline_device, row->baseline_case));
}

void section_list_add(section_list *list, char *key, const result_row *row)
{
    size_t count = list->firsts.count;
    const char *by = view_of(row->suite)->tables_by;
    const char *part = by ? json_get_text(row->params, by) : NULL;
    size_t place = row_index_add(
        &list->firsts, text_format("%s\n%s\n%s", row->suite, row->section, part ? part : ""), row);
    row_index *section = place < count ? &list->sections[place] : ARRAY_PUSH(list->sections, count);
    row_index_add(section, key, row);
}

void section_list_clear(section_list *list)
{
    for (size_t i = 0; i < list->firsts.count; i++)
        row_index_clear(&list->sections[i]);
    free(list->sections);
    row_index_clear(&list->firsts);
}
