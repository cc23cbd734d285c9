#include "cli/outputs.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/launcher.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/predecessor.h"
#include "results/journal.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#define SNAPSHOT_S 1.0
#define SNAPSHOT_SHARE 0.02 /* of the run's time, which spaces snapshots out as the file grows */

typedef struct output {
    char *path;
    const report_format *format;
    bool live;  /* takes snapshots */
    bool stale; /* the last attempt to write it failed */
} output;

struct outputs {
    output *files;
    size_t count;
    report_options options;
    bool anonymous, resuming;
    bool refused; /* a snapshot or the journal could not be written */
    journal *log;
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
    char *path = NULL;
    size_t length;
    FILE *out = open_memstream(&path, &length);
    if (!out)
        memory_exhausted();
    for (const char *at = pattern; *at; at++) {
        if (at[0] != '%' || !at[1] || !strchr("hr%", at[1]))
            fputc(*at, out);
        else if (*++at == 'r')
            fprintf(out, "%lu", rank);
        else
            fputs(*at == 'h' ? system.nodename : "%", out);
    }
    if (fclose(out) != 0)
        memory_exhausted();
    return path;
}

bool outputs_include(const outputs *files, const char *path)
{
    struct stat wanted;
    bool exists = stat(path, &wanted) == 0;
    for (size_t i = 0; i < files->count; i++) {
        struct stat found;
        if (strcmp(files->files[i].path, path) == 0 ||
            (exists && stat(files->files[i].path, &found) == 0 && found.st_dev == wanted.st_dev &&
             found.st_ino == wanted.st_ino))
            return true;
    }
    return false;
}

static int add_output(outputs *files, const char *pattern, const report_format *format)
{
    char *path = expand_path(pattern);
    if (!format)
        format = flags_format_of_path(path);
    if (!format || outputs_include(files, path)) {
        free(path);
        return format ? EXIT_OK : EXIT_USAGE;
    }
    bool live = format == report_format_named("json") && !file_is_stream(path);
    *ARRAY_PUSH(files->files, files->count) = (output){path, format, live, false};
    fault why;
    if (file_check_writable(path, &why))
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
    files->resuming = resumed;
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
    journal_close(files->log, false);
    for (size_t i = 0; i < files->count; i++)
        free(files->files[i].path);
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

typedef struct contents {
    const results *record;
    const report_format *format;
    const report_options *options;
} contents;

static void write_contents(FILE *out, const void *context)
{
    const contents *what = context;
    what->format->write(what->record, what->options, out);
}

static bool write_files(outputs *files, const results *record, bool live)
{
    results *anonymous = files->anonymous && files->count ? results_copy(record) : NULL;
    if (anonymous)
        results_anonymize(anonymous);
    bool written = true;
    for (size_t i = 0; i < files->count; i++) {
        output *file = &files->files[i];
        if (file->live != live)
            continue;
        contents what = {anonymous ? anonymous : record, file->format, &files->options};
        fault why;
        file->stale = !file_replace(file->path, write_contents, &what, &why);
        if (file->stale) {
            text_complain("%s", why.text);
            written = false;
        }
    }
    results_destroy(anonymous);
    return written;
}

static bool journal_refused(outputs *files, const fault *why)
{
    text_complain("%s", why->text);
    files->refused = true;
    return false;
}

static bool snapshot(outputs *files, const results *record)
{
    double start = clock_seconds();
    bool written = write_files(files, record, true);
    files->refused |= !written;
    files->unsaved_rows = false;
    files->saved_devices = json_array_size(record->devices);
    files->next_snapshot = start + fmax(SNAPSHOT_S, (clock_seconds() - start) / SNAPSHOT_SHARE);
    fault why;
    return written &&
           (!files->log || journal_empty(files->log, &why) || journal_refused(files, &why));
}

/* A resumed run's files hold its own rows, so the newest version is the one to keep. */
static void settle_predecessors(const outputs *files, bool cut_short)
{
    for (const output *file = files->files; file < files->files + files->count; file++) {
        if (file->live && !file->stale && !cut_short)
            predecessor_forget(file->path);
        else if (file->live && !files->resuming)
            predecessor_restore(file->path);
    }
}

bool outputs_begin(outputs *files, const results *record)
{
    const char *path = outputs_results_path(files);
    if (!path)
        return true;
    for (size_t i = 0; !files->resuming && i < files->count; i++)
        if (files->files[i].live)
            predecessor_keep(files->files[i].path);
    /* In this order, since a resumed run's journal has rows that the old file lacks. */
    fault why;
    if (snapshot(files, record) && !journal_open(path, record, &files->log, &why))
        journal_refused(files, &why);
    if (files->refused)
        settle_predecessors(files, true);
    return !files->refused;
}

bool outputs_add_row(outputs *files, const results *record, const result_row *row)
{
    if (!files->log)
        return true;
    files->unsaved_rows = true;
    fault why;
    if (!journal_add(files->log, row, &why))
        return journal_refused(files, &why);
    /* The journal describes no devices, and a baseline's joins in mid-run. */
    return json_array_size(record->devices) == files->saved_devices || snapshot(files, record);
}

bool outputs_tick(outputs *files, const results *record)
{
    bool due = files->unsaved_rows && clock_seconds() >= files->next_snapshot;
    return !files->log || !due || snapshot(files, record);
}

bool outputs_finish(outputs *files, const results *record)
{
    bool saved = write_files(files, record, true);
    journal_close(files->log, saved);
    files->log = NULL;
    settle_predecessors(files, files->refused && !record->complete);
    return write_files(files, record, false) && saved;
}
