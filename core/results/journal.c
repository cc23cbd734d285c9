#include "results/journal.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define MAX_BYTES (256 * MIB)

struct journal {
    char *path;
    FILE *out;
};

char *journal_path(const char *path)
{
    return text_format("%s.journal", path);
}

/* Takes over `line`. */
static bool write_line(journal *log, json_t *line, fault *why)
{
    bool written = json_dumpf(line, log->out, JSON_COMPACT) == 0 && fputc('\n', log->out) != EOF &&
                   fflush(log->out) == 0;
    int cause = errno;
    json_decref(line);
    return written || fault_fail(why, "file", "cannot write %s: %s", log->path, strerror(cause));
}

bool journal_open(const char *path, const results *record, journal **opened, fault *why)
{
    journal *log = memory_zeroed(1, sizeof *log);
    log->path = journal_path(path);
    log->out = fopen(log->path, "we");
    if (!log->out)
        fault_set(why, OUTCOME_FAILED, "file", "cannot write %s: %s", log->path, strerror(errno));
    if (log->out && write_line(log,
                               json_pack("{sosI}", "started", json_text(record->started),
                                         "first_row", (json_int_t)record->row_count),
                               why)) {
        *opened = log;
        return true;
    }
    journal_close(log, log->out != NULL);
    return false;
}

bool journal_add(journal *log, const result_row *row, fault *why)
{
    return write_line(log, row_to_json(row), why);
}

void journal_close(journal *log, bool saved)
{
    if (!log)
        return;
    if (log->out)
        fclose(log->out);
    if (saved)
        unlink(log->path);
    free(log->path);
    free(log);
}

static bool recover_row(const char *line, results *record)
{
    json_t *object = json_loads(line, 0, NULL);
    result_row row = {0};
    fault ignored;
    bool whole = object && row_from_json(object, &row, &ignored) && row.device && row.section &&
                 row.suite && row.case_name && results_device(record, row.device);
    json_decref(object);
    if (whole)
        results_add(record, &row);
    else
        row_clear(&row);
    return whole;
}

void journal_recover(const char *path, results *record)
{
    char *file = journal_path(path);
    char *text = NULL;
    size_t bytes;
    fault ignored;
    if (file_read(file, MAX_BYTES, &text, &bytes, &ignored)) {
        char *rest = text;
        json_t *head = json_loads(strsep(&rest, "\n"), 0, NULL);
        uint64_t index = json_get_count(head, "first_row");
        bool ours =
            head && json_text_is(head, "started", record->started) && index <= record->row_count;
        for (char *line; ours && (line = strsep(&rest, "\n")); index++)
            ours = index < record->row_count || recover_row(line, record);
        json_decref(head);
    }
    free(text);
    free(file);
}
