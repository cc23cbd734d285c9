#include "config/plan.h"

#include "base/memory.h"
#include "runner/suite.h"

#include <string.h>

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Text that could be taken for the next key is quoted. */
static void write_value(const json_t *value, FILE *out)
{
    const char *text = json_string_value(value);
    if (text && *text && !strpbrk(text, " \t\"="))
        fputs(text, out);
    else
        json_dumpf(value, out, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15));
}

char *plan_case_name(const plan_case *item)
{
    const char **keys = memory_zeroed(json_object_size(item->params), sizeof *keys);
    size_t count = 0;
    for (void *at = json_object_iter(item->params); at;
         at = json_object_iter_next(item->params, at))
        keys[count++] = json_object_iter_key(at);
    qsort(keys, count, sizeof *keys, by_text);

    char *name = NULL;
    size_t bytes;
    FILE *out = open_memstream(&name, &bytes);
    if (!out)
        memory_exhausted();
    fputs(item->suite->name, out);
    const json_t *identity = json_object_get(item->attachment, "identity");
    for (size_t i = 0; i < count; i++) {
        fprintf(out, " %s=", keys[i]);
        const json_t *meant = json_object_get(identity, keys[i]);
        write_value(meant ? meant : json_object_get(item->params, keys[i]), out);
    }
    if (fclose(out) != 0)
        memory_exhausted();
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
