#include "cli/journal.h"

#include "cli/output_file.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_BYTES (256 * MIB)

struct journal {
    char *path;
    FILE *out;
    off_t head_bytes;
};

char *journal_path(const char *path)
{
    char *target = file_resolve(path), *name = text_format("%s.journal", target);
    free(target);
    return name;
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
    unlink(log->path);
    log->out = fopen(log->path, "wxe");
    /* It is as private as the file. */
    struct stat file;
    if (log->out && stat(path, &file) == 0)
        (void)fchmod(fileno(log->out), file.st_mode & 0666);
    if (!log->out)
        fault_set(why, OUTCOME_FAILED, "file", "cannot write %s: %s", log->path, strerror(errno));
    if (log->out &&
        write_line(log, json_pack("{so}", "started", json_text(record->started)), why)) {
        log->head_bytes = ftello(log->out);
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

bool journal_empty(journal *log, fault *why)
{
    return (ftruncate(fileno(log->out), log->head_bytes) == 0 &&
            fseeko(log->out, log->head_bytes, SEEK_SET) == 0) ||
           fault_fail(why, "file", "cannot write %s: %s", log->path, strerror(errno));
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

static char *row_key(const result_row *row)
{
    return text_format("%s\n%s\n%s", row->section, row->device, row->case_name);
}

/* Where the record has that row, or else will have it. `places` maps keys to indices. */
static size_t place_of(json_t *places, const result_row *row, size_t next)
{
    char *key = row_key(row);
    const json_t *known = json_object_get(places, key);
    if (!known)
        json_object_set_new_nocheck(places, key, json_integer((json_int_t)next));
    free(key);
    return known ? (size_t)json_integer_value(known) : next;
}

static bool recover_row(const char *line, json_t *places, results *record)
{
    json_t *object = json_loads(line, 0, NULL);
    result_row row = {0};
    fault ignored;
    bool whole = object && row_from_json(object, &row, &ignored) && !row_missing_name(&row) &&
                 results_device(record, row.device);
    json_decref(object);
    if (!whole) {
        row_clear(&row);
        return false;
    }
    size_t place = place_of(places, &row, record->row_count);
    if (place == record->row_count) {
        results_add(record, &row);
    } else {
        row_round_times(&row);
        row_clear(&record->rows[place]);
        record->rows[place] = row;
    }
    return true;
}

static void recover_lines(char *rest, results *record)
{
    json_t *head = json_loads(strsep(&rest, "\n"), 0, NULL);
    /* Release 1.0.0 wrote each row once, from that index on, and never emptied the journal. */
    uint64_t index =
        json_object_get(head, "first_row") ? json_get_count(head, "first_row") : record->row_count;
    size_t saved = record->row_count;
    bool ours = head && json_text_is(head, "started", record->started) && index <= saved;
    json_decref(head);
    json_t *places = json_object();
    for (size_t i = 0; i < saved; i++)
        place_of(places, &record->rows[i], i);
    for (char *line; ours && (line = strsep(&rest, "\n")); index++)
        ours = index < saved || recover_row(line, places, record);
    json_decref(places);
}

static bool recover_file(const char *file, results *record, fault *why)
{
    char *text;
    size_t bytes;
    /* A run that is still going may remove it at any time. */
    if (!file_read(file, MAX_BYTES, &text, &bytes, why))
        return access(file, F_OK) != 0;
    recover_lines(text, record);
    free(text);
    return true;
}

bool journal_recover(const char *path, results *record, fault *why)
{
    if (record->complete)
        return true;
    /* Release 1.0.0 kept it beside a link, and not beside the file. */
    char *beside_link = text_format("%s.journal", path), *file = journal_path(path);
    bool read = (file_is_same(beside_link, file) || recover_file(beside_link, record, why)) &&
                recover_file(file, record, why);
    free(file);
    free(beside_link);
    return read;
}

bool journal_read_results(const char *path, results_thrift thrift, results **record, fault *why)
{
    if (!results_read_with(path, thrift, record, why))
        return false;
    if (journal_recover(text_equal(path, "-") ? "/dev/stdin" : path, *record, why))
        return true;
    results_destroy(*record);
    *record = NULL;
    return false;
}
