#include "base/file.h"
#include "base/text.h"
#include "cli/journal.h"

#include "support/unit.h"

static char folder[] = "/tmp/gpurun-journal-XXXXXX";
static char *path;

static result_row timed(const char *section, const char *name, double median)
{
    return (result_row){
        .device = text_copy("cpu:0"),
        .section = text_copy(section),
        .suite = text_copy("stream"),
        .case_name = text_copy(name),
        .host_us = {median, median, median, median, median, median, 1},
    };
}

/* A snapshot with the row "a" at 1 us. */
static results *snapshot(void)
{
    results *record = results_create();
    record->started = text_copy("2026-01-02T03:04:05Z");
    json_array_append_new(record->devices, json_pack("{ss}", "id", "cpu:0"));
    result_row row = timed("one", "a", 1);
    results_add(record, &row);
    return record;
}

static journal *opened(const results *record)
{
    journal *log;
    fault why;
    assert_true(journal_open(path, record, &log, &why));
    return log;
}

static void report(journal *log, const char *section, const char *name, double median)
{
    result_row row = timed(section, name, median);
    fault why;
    assert_true(journal_add(log, &row, &why));
    row_clear(&row);
}

/* Destroys the record. */
static void assert_recovers(results *record, const char *expected)
{
    fault why;
    assert_true(journal_recover(path, record, &why));
    char *found = NULL;
    for (size_t i = 0; i < record->row_count; i++)
        text_append(&found, "%s/%s=%g ", record->rows[i].section, record->rows[i].case_name,
                    record->rows[i].host_us.median);
    assert_string_equal(found, expected);
    free(found);
    results_destroy(record);
}

UNIT_TEST(a_later_version_of_a_row_replaces_the_earlier)
{
    results *record = snapshot();
    journal *log = opened(record);
    report(log, "one", "b", 2);
    report(log, "one", "a", 3);
    report(log, "two", "a", 4);
    report(log, "one", "b", 5);
    journal_close(log, false);
    assert_recovers(record, "one/a=3 one/b=5 two/a=4 ");
}

UNIT_TEST(an_emptied_journal_holds_only_later_rows)
{
    results *record = snapshot();
    journal *log = opened(record);
    report(log, "one", "a long name, so that a shorter line could not cover it", 2);
    report(log, "one", "b", 2);
    fault why;
    assert_true(journal_empty(log, &why));
    assert_recovers(snapshot(), "one/a=1 ");
    report(log, "one", "c", 3);
    journal_close(log, false);
    assert_recovers(record, "one/a=1 one/c=3 ");
}

UNIT_TEST(neither_a_finished_run_nor_another_takes_the_rows)
{
    results *finished = snapshot(), *other = snapshot();
    journal *log = opened(finished);
    report(log, "one", "a", 2);
    journal_close(log, false);
    finished->complete = true;
    other->started[3]++;
    assert_recovers(finished, "one/a=1 ");
    assert_recovers(other, "one/a=1 ");
}

/* Its --anonymous changed names in the snapshot and not in the journal, so only the index tells. */
UNIT_TEST(a_journal_of_release_1_adds_the_rows_after_the_snapshot)
{
    char *name = journal_path(path);
    FILE *out = fopen(name, "we");
    free(name);
    assert_non_null(out);
    fputs("{\"started\":\"2026-01-02T03:04:05Z\",\"first_row\":0}\n", out);
    for (int i = 0; i < 2; i++)
        fprintf(out,
                "{\"device\":\"cpu:0\",\"section\":\"node7\",\"suite\":\"stream\",\"case\":\"%c\","
                "\"status\":\"ok\",\"host_us\":{\"median\":7,\"mean\":7,\"min\":7,\"p95\":7,"
                "\"ci_low\":7,\"ci_high\":7,\"samples\":1}}\n",
                'a' + i);
    fclose(out);
    assert_recovers(snapshot(), "one/a=1 node7/b=7 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_later_version_of_a_row_replaces_the_earlier),
        cmocka_unit_test(an_emptied_journal_holds_only_later_rows),
        cmocka_unit_test(neither_a_finished_run_nor_another_takes_the_rows),
        cmocka_unit_test(a_journal_of_release_1_adds_the_rows_after_the_snapshot),
    };
    if (!mkdtemp(folder))
        return 1;
    path = text_format("%s/results.json", folder);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    file_remove_tree(folder);
    free(path);
    return failures;
}
