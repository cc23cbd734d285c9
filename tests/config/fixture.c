#include "fixture.h"

#include "base/text.h"
#include "runner/suite.h"

#include "support/unit.h"

static const key_spec grid_keys[] = {
    {.name = "size", .type = KEY_SHAPE, .flags = KEY_LABELLED, .dimensions = 3, .fallback = "4"},
    {.name = "variant", .type = KEY_CHOICE, .choices = "naive tuned tensor", .fallback = "naive"},
    {.name = "half", .type = KEY_CHOICE, .choices = "no yes"},
    {0},
};

static const key_spec copy_keys[] = {
    {.name = "size", .type = KEY_BYTES, .fallback = "1Ki"},
    {.name = "batch", .type = KEY_COUNT, .max = 1000000},
    {.name = "memory", .type = KEY_CHOICE, .choices = "pinned pageable"},
    {0},
};

static const key_spec tool_keys[] = {
    {.name = "size", .type = KEY_SHAPE, .flags = KEY_LOOSE_SHAPE | KEY_SEARCHABLE, .dimensions = 3},
    {.name = "search", .type = KEY_INTERVAL, .flags = KEY_SINGLE},
    {.name = "path", .type = KEY_TEXT, .flags = KEY_SINGLE},
    {.name = "define.", .type = KEY_TEXT, .flags = KEY_PREFIX},
    {.name = "memory", .type = KEY_CHOICE, .choices = "pinned pageable"},
    {0},
};

static draft_verdict refine_grid(case_draft *draft)
{
    bool tensor = json_text_is(draft->params, "variant", "tensor");
    if (tensor || !json_text_is(draft->params, "half", "yes"))
        return DRAFT_KEEP;
    snprintf(draft->key, sizeof draft->key, "half");
    snprintf(draft->message, sizeof draft->message, "half needs tensor");
    return DRAFT_OMIT;
}

static const suite grid = {.name = "grid"}, copy = {.name = "copy"}, tool = {.name = "tool"};
static const suite_keys suites[] = {
    {"grid", grid_keys, "cpu", refine_grid, &grid},
    {"copy", copy_keys, .suite = &copy},
    {"tool", tool_keys, .suite = &tool},
    {0},
};

static void remove_part(char *text, const char *part)
{
    char *found = strstr(text, part);
    if (found)
        memmove(found, found + strlen(part), strlen(found + strlen(part)) + 1);
}

static char *list_cases(const plan *made)
{
    char *text;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);
    for (size_t s = 0; made && s < made->section_count; s++) {
        for (size_t c = 0; c < made->sections[s].case_count; c++) {
            const plan_case *item = &made->sections[s].cases[c];
            char *name = plan_case_name(item);
            remove_part(name, " mode=direct");
            remove_part(name, " wait=spin");
            fprintf(out, "%s%s", item->section, name + strlen(item->suite->name));
            fprintf(out, item->label ? " <%s>\n" : "%s\n", item->label ? item->label : "");
            free(name);
        }
    }
    fclose(out);
    return text;
}

loaded load_bytes(const char *text, size_t bytes, const char *sections, const char *overrides)
{
    json_t *section_list = json_loads(sections ? sections : "[]", 0, NULL);
    json_t *override_list = json_loads(overrides ? overrides : "[]", 0, NULL);
    assert_true(section_list && override_list);
    plan_request request = {"t.ini",         NULL, text, bytes, section_list, override_list,
                            .suites = suites};
    loaded result;
    size_t length;
    FILE *errors = open_memstream(&result.messages, &length);
    bool ok = plan_load(&request, &result.made, errors);
    fclose(errors);
    assert_true(ok ? result.made != NULL : !result.made && length > 0);
    result.cases = list_cases(result.made);
    json_decref(section_list);
    json_decref(override_list);
    return result;
}

loaded load(const char *text)
{
    return load_bytes(text, strlen(text), NULL, NULL);
}

void loaded_clear(loaded *result)
{
    plan_destroy(result->made);
    free(result->messages);
    free(result->cases);
}

void assert_cases(const char *text, const char *cases)
{
    loaded result = load(text);
    assert_string_equal(result.messages, "");
    assert_string_equal(result.cases, cases);
    loaded_clear(&result);
}

void assert_refused(const char *text, const char *where, const char *cause)
{
    loaded result = load(text);
    if (result.made || strncmp(result.messages, where, strlen(where)) != 0 ||
        strchr(result.messages, '\n')[1])
        fail_msg("%.200s\nwanted one error at %s, got: %s", text, where, result.messages);
    assert_contains(result.messages, cause);
    loaded_clear(&result);
}
