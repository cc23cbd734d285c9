#include "config/plan.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

char *case_name(const char *suite_name, json_t *params, const json_t *attachment)
{
    const char **keys = memory_zeroed(json_object_size(params), sizeof *keys);
    size_t count = 0;
    for (void *at = json_object_iter(params); at; at = json_object_iter_next(params, at))
        keys[count++] = json_object_iter_key(at);
    qsort(keys, count, sizeof *keys, by_text);

    char *name = text_copy(suite_name);
    for (size_t i = 0; i < count; i++) {
        const json_t *meant = json_object_get(json_object_get(attachment, "identity"), keys[i]);
        const json_t *value = meant ? meant : json_object_get(params, keys[i]);
        const char *text = json_string_value(value);
        /* Text that could be taken for the next key is quoted. */
        char *spelt =
            text && *text && !strpbrk(text, " \t\"=")
                ? text_copy(text)
                : json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15));
        text_append(&name, " %s=%s", keys[i], spelt);
        free(spelt);
    }
    free(keys);
    return name;
}

static void section_clear(plan_section *section)
{
    for (size_t i = 0; i < section->case_count; i++) {
        json_decref(section->cases[i].params);
        json_decref(section->cases[i].attachment);
    }
    free(section->cases);
    free(section->name);
    free(section->baseline);
    json_decref(section->labels);
}

void plan_destroy(plan *made)
{
    if (!made)
        return;
    for (size_t i = 0; i < made->section_count; i++)
        section_clear(&made->sections[i]);
    free(made->sections);
    free(made->title);
    free(made->unit);
    free(made->device);
    free(made->text);
    json_decref(made->backends);
    json_decref(made->backend_options);
    free(made);
}
