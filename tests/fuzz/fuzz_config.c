/* A config loads or is refused with a message, and a plan's own text gives that plan again. */
#include "fuzz.h"

#include "base/text.h"
#include "cli/source.h"
#include "runner/suite.h"

static void assert_same_cases(const plan_section *first, const plan_section *second)
{
    assert(text_equal(first->name, second->name) && first->case_count == second->case_count);
    for (size_t i = 0; i < first->case_count; i++) {
        assert(json_equal(first->cases[i].params, second->cases[i].params));
        assert(text_equal(first->cases[i].label, second->cases[i].label));
        first->suite->work(first->cases[i].params);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* A kernel section may name any file, and a fuzzer must not open them. */
    if (memchr(data, '/', size))
        return 0;
    char *messages = NULL;
    size_t length = 0;
    FILE *errors = open_memstream(&messages, &length);
    suite_keys *suites = source_suites();
    plan_request request = {"fuzz.ini", "/nonexistent", (const char *)data, size, .suites = suites};
    plan *first = NULL;
    plan *second = NULL;
    bool loaded = plan_load(&request, &first, errors);
    fclose(errors);
    assert(loaded || length > 0);
    assert(!memchr(messages, '\x1b', length));
    if (loaded) {
        request.text = first->text;
        request.bytes = strlen(first->text);
        bool again = plan_load(&request, &second, stderr);
        assert(again && first->section_count == second->section_count);
        for (size_t i = 0; i < first->section_count; i++)
            assert_same_cases(&first->sections[i], &second->sections[i]);
        plan_destroy(first);
        plan_destroy(second);
    }
    free(messages);
    free(suites);
    return 0;
}
