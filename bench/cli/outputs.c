#include "cli/outputs.h"

#include "base/clock.h"
#include "cli/output_file.h"
#include "base/launcher.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/backup.h"
#include "cli/anonymize.h"
#include "cli/journal.h"

#include <math.h>
#include <string.h>
#include <sys/utsname.h>

#define SNAPSHOT_S 1.0
#define SNAPSHOT_SHARE 0.02 /* of the run's time, which spaces snapshots out as the file grows */

typedef struct output {
    char *path;
    const report_format *format;
    bool live;  /* takes snapshots */
    bool stale; /* the last attempt to write it failed */
    file_lock lock;
    char *backup; /* where the file that it replaced is kept, or NULL */
    journal *log;
} output;

struct outputs {
    output *files;
    size_t count;
    report_options options;
    bool anonymous, dry_run;
    bool continuing;   /* the first live file holds the start of this very run */
    bool refused;      /* a snapshot or a journal could not be written */
    bool unsaved_rows; /* reported since the last snapshot */
    size_t saved_devices;
    double next_snapshot;
};

static char *expand_path(const char *pattern)
{
    struct utsname system = {0};
    uname(&system);
    unsigned long rank = 0;
    launcher_rank(&rank);
    char *path = text_copy("");
    for (const char *at = pattern; *at; at++) {
        if (at[0] != '%' || !at[1] || !strchr("hr%", at[1]))
            text_append(&path, "%c", *at);
        else if (*++at == 'r')
            text_append(&path, "%lu", rank);
        else
            text_append(&path, "%s", *at == 'h' ? system.nodename : "%");
    }
    return path;
}

static bool is_planned(const outputs *files, const char *path)
{
    char *wanted = file_resolve(path);
    bool found = false;
    for (size_t i = 0; !found && i < files->count; i++) {
        char *own = file_resolve(files->files[i].path);
        found = text_equal(own, wanted);
        free(own);
    }
    free(wanted);
    return found;
}

static int add_output(outputs *files, const char *pattern, const report_format *format)
{
    char *path = expand_path(pattern);
    if (!format)
        format = flags_format_of_path(path);
    if (!format || is_planned(files, path)) {
        free(path);
        return format ? EXIT_OK : EXIT_USAGE;
    }
    output *added = ARRAY_PUSH(files->files, files->count);
    *added = (output){path, format,
                      .live = format == report_format_named("json") && !file_is_stream(path)};
    fault why;
    if (files->dry_run ? file_check_writable(path, &why)
                       : file_lock_for_writing(path, &added->lock, &why))
        return EXIT_OK;
    text_complain("%s", why.text);
    return EXIT_FAILED;
}

int outputs_plan(const json_t *flags, outputs **planned)
{
    outputs *files = *planned = memory_zeroed(1, sizeof *files);
    files->options = flags_report_options(flags, NULL);
    files->anonymous = flags_text(flags, "anonymous");
    const char *resumed = flags_text(flags, "resume");
    files->dry_run = flags_text(flags, "dry-run");
    int status = resumed && *resumed ? add_output(files, resumed, report_format_named("json")) : 0;
    const json_t *patterns = json_object_get(flags, "output");
    for (size_t i = 0; status == EXIT_OK && i < json_array_size(patterns); i++)
        status = add_output(files, json_string_value(json_array_get(patterns, i)), NULL);
    return status;
}

void outputs_destroy(outputs *files)
{
    if (!files)
        return;
    for (size_t i = 0; i < files->count; i++) {
        output *file = &files->files[i];
        journal_close(file->log, false);
        file_unlock(&file->lock);
        free(file->backup);
        free(file->path);
    }
    free(files->files);
    free(files);
}

const char *outputs_results_path(const outputs *files)
{
    for (size_t i = 0; i < files->count; i++)
        if (files->files[i].live)
            return files->files[i].path;
    return NULL;
}

/* All that tells which file a pipe came from. */
static bool holds_run(const output *file, const results *run)
{
    results *held;
    fault ignored;
    bool same = file->live && results_read(file->path, &held, &ignored);
    if (same) {
        same = text_equal(held->started, run->started) && text_equal(held->config, run->config);
        results_destroy(held);
    }
    return same;
}

const char *outputs_replacing(const outputs *files, const char *config, const run_source *source)
{
    bool piped = strcmp(config, "-") == 0 || file_is_stream(config);
    for (size_t i = 0; i < files->count; i++) {
        const output *file = &files->files[i];
        if (file_is_stream(file->path) ||
            (source->resumed && file->path == outputs_results_path(files)))
            continue;
        if (file_is_same(file->path, config) || backup_is(file->path, config) ||
            (piped && source->earlier && holds_run(file, source->earlier)))
            return file->path;
    }
    return NULL;
}

void outputs_continue(outputs *files, const results *resumed)
{
    files->continuing = !resumed->complete;
    files->anonymous |= results_are_anonymous(resumed);
}

bool outputs_are_anonymous(const outputs *files)
{
    return files->anonymous;
}

typedef struct contents {
    const results *record;
    const report_format *format;
    const report_options *options;
} contents;

static void write_contents(FILE *out, const void *context)
{
    const contents *what = context;
    cli_report(what->format, what->record, what->options, out);
}

/* Only such a run takes the place of what was there for good. */
static bool is_worthy(const results *record)
{
    for (size_t i = 0; record->complete && i < record->row_count; i++)
        if (record->rows[i].status == OUTCOME_OK)
            return true;
    return false;
}

static bool write_file(const outputs *files, output *file, const results *record)
{
    if (!file->live && !is_worthy(record) && !backup_keep(file->path, &file->backup))
        return false;
    fault why;
    bool written = file_replace(file->path, write_contents,
                                &(contents){record, file->format, &files->options}, &why);
    if (!written)
        text_complain("%s", why.text);
    return written;
}

static bool write_files(outputs *files, const results *record, bool live)
{
    results *anonymous = files->anonymous && files->count ? results_copy(record) : NULL;
    if (anonymous)
        results_anonymize(anonymous);
    bool written = true;
    for (size_t i = 0; i < files->count; i++) {
        output *file = &files->files[i];
        if (file->live == live) {
            file->stale = !write_file(files, file, anonymous ? anonymous : record);
            written &= !file->stale;
        }
    }
    results_destroy(anonymous);
    return written;
}

static void note_refusal(outputs *files, const fault *why)
{
    text_complain("%s", why->text);
    files->refused = true;
}

static bool snapshot(outputs *files, const results *record)
{
    double start = clock_seconds();
    files->refused |= !write_files(files, record, true);
    files->unsaved_rows = false;
    files->saved_devices = json_array_size(record->devices);
    files->next_snapshot = start + fmax(SNAPSHOT_S, (clock_seconds() - start) / SNAPSHOT_SHARE);
    for (size_t i = 0; i < files->count; i++) {
        const output *file = &files->files[i];
        fault why;
        if (file->log && !file->stale && !journal_empty(file->log, &why))
            note_refusal(files, &why);
    }
    return !files->refused;
}

static void settle_backups(const outputs *files, const results *record)
{
    bool cut_short = files->refused && !record->complete;
    for (size_t i = 0; i < files->count; i++) {
        const output *file = &files->files[i];
        if (file->backup && (file->stale || (file->live && cut_short)))
            backup_restore(file->path, file->backup);
        else if (file->lock.path && !file->stale && is_worthy(record))
            backup_forget(file->path);
    }
}

bool outputs_begin(outputs *files, const results *record)
{
    const char *first = outputs_results_path(files);
    for (size_t i = 0; !files->refused && i < files->count; i++) {
        output *file = &files->files[i];
        if (file->live && !(files->continuing && file->path == first))
            files->refused = !backup_keep(file->path, &file->backup);
    }
    /* In this order, since a resumed run's journal has rows that the old file lacks. */
    if (!files->refused)
        snapshot(files, record);
    for (size_t i = 0; !files->refused && i < files->count; i++) {
        output *file = &files->files[i];
        fault why;
        if (file->live && !journal_open(file->path, record, &file->log, &why))
            note_refusal(files, &why);
    }
    if (files->refused)
        settle_backups(files, record);
    return !files->refused;
}

bool outputs_add_row(outputs *files, const results *record, const result_row *row)
{
    if (!outputs_results_path(files))
        return true;
    files->unsaved_rows = true;
    result_row anonymous = files->anonymous ? row_anonymized(record, row) : (result_row){0};
    for (size_t i = 0; i < files->count; i++) {
        journal *log = files->files[i].log;
        fault why;
        if (log && !journal_add(log, files->anonymous ? &anonymous : row, &why))
            note_refusal(files, &why);
    }
    row_clear(&anonymous);
    /* The journal describes no devices, and a baseline's joins in mid-run. */
    return !files->refused &&
           (json_array_size(record->devices) == files->saved_devices || snapshot(files, record));
}

bool outputs_tick(outputs *files, const results *record)
{
    bool due = files->unsaved_rows && clock_seconds() >= files->next_snapshot;
    return !due || snapshot(files, record);
}

bool outputs_finish(outputs *files, const results *record)
{
    bool saved = write_files(files, record, true);
    for (size_t i = 0; i < files->count; i++) {
        journal_close(files->files[i].log, !files->files[i].stale);
        files->files[i].log = NULL;
    }
    saved &= write_files(files, record, false);
    settle_backups(files, record);
    return saved;
}
