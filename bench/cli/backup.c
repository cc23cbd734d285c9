#include "cli/backup.h"

#include "cli/output_file.h"
#include "base/text.h"
#include "cli/journal.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define KEPT_ENDING ".gpurun-old"

/* The first of TARGET.ENDING, TARGET.ENDING.2 and so on that is not taken. */
static char *free_name(const char *target, const char *ending)
{
    char *name = text_format("%s%s", target, ending);
    for (unsigned number = 2; lstat(name, &(struct stat){0}) == 0; number++) {
        free(name);
        name = text_format("%s%s.%u", target, ending, number);
    }
    return name;
}

static void move_journal(const char *from, const char *to)
{
    char *old = journal_path(from), *new = journal_path(to);
    (void)rename(old, new);
    free(new);
    free(old);
}

static bool set_aside(const char *path, const char *ending, char **kept)
{
    char *target = file_resolve(path);
    *kept = free_name(target, ending);
    /* A link needs no room and never leaves the name empty, but not every file system has them. */
    bool done = link(target, *kept) == 0 || rename(target, *kept) == 0;
    if (done) {
        move_journal(target, *kept);
    } else {
        text_complain("cannot keep the earlier %s as %s: %s", path, *kept, strerror(errno));
        free(*kept);
        *kept = NULL;
    }
    free(target);
    return done;
}

static bool has_contents(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

/* A time tells a row from every other, whatever merging and --anonymous do to its names. */
static char *fingerprint(const result_row *row)
{
    return text_format("%s %d %.9g %.9g", row->suite, row->status, row->host_us.median,
                       row->host_us.mean);
}

static bool has_rows_beyond(const results *record, const results *successor)
{
    json_t *known = json_object();
    for (size_t i = 0; successor && i < successor->row_count; i++) {
        char *key = fingerprint(&successor->rows[i]);
        json_object_set_new_nocheck(known, key, json_true());
        free(key);
    }
    bool beyond = false;
    for (size_t i = 0; !beyond && i < record->row_count; i++) {
        char *key = fingerprint(&record->rows[i]);
        beyond = record->rows[i].status != OUTCOME_SKIPPED && !json_object_get(known, key);
        free(key);
    }
    json_decref(known);
    return beyond;
}

/* A results file that can't be read here, being damaged, too new or too large, may hold anything.
 */
static bool would_be_missed(const char *path, const results *successor, bool if_foreign)
{
    if (!has_contents(path))
        return false;
    results *record;
    fault why;
    if (!journal_read_results(path, (results_thrift){.no_metrics = true}, &record, &why))
        return if_foreign || !text_equal(why.code, "foreign");
    bool missed = has_rows_beyond(record, successor);
    results_destroy(record);
    return missed;
}

bool backup_keep(const char *path, char **kept)
{
    *kept = NULL;
    if (!would_be_missed(path, NULL, true))
        return true;
    if (!set_aside(path, KEPT_ENDING, kept))
        return false;
    /* Now, since SIGKILL leaves no chance to. */
    text_complain("the earlier %s is kept as %s until a run finishes with new times", path, *kept);
    return true;
}

bool backup_rescue(const char *path, const results *successor, char **kept)
{
    *kept = NULL;
    if (!would_be_missed(path, successor, false))
        return true;
    if (!set_aside(path, ".replaced", kept))
        return false;
    text_complain("%s held other results, which are now in %s", path, *kept);
    return true;
}

void backup_restore(const char *path, const char *kept)
{
    char *target = file_resolve(path), *partial = free_name(target, ".partial");
    bool untouched = file_is_same(target, kept);
    if (!untouched && rename(target, partial) == 0) {
        move_journal(target, partial);
        text_complain("--resume=%s finishes this run", partial);
    }
    if (untouched ? unlink(kept) == 0 : rename(kept, target) == 0) {
        move_journal(kept, target);
        text_complain("%s is as it was", path);
    }
    free(partial);
    free(target);
}

/* Of names in one folder, or of resolved paths. */
static bool is_kept_name(const char *name, const char *output)
{
    size_t length = strlen(output), ending = strlen(KEPT_ENDING);
    if (strncmp(name, output, length) != 0 || strncmp(name + length, KEPT_ENDING, ending) != 0)
        return false;
    const char *rest = name + length + ending;
    size_t digits = *rest == '.' ? strspn(rest + 1, "0123456789") : 0;
    rest += digits ? digits + 1 : 0;
    return !*rest || strcmp(rest, ".journal") == 0;
}

void backup_forget(const char *path)
{
    char *target = file_resolve(path), *folder = file_folder(target);
    DIR *listing = opendir(folder);
    for (const struct dirent *found; listing && (found = readdir(listing));) {
        if (is_kept_name(found->d_name, basename(target)))
            unlinkat(dirfd(listing), found->d_name, 0);
    }
    if (listing)
        closedir(listing);
    free(folder);
    free(target);
}

bool backup_is(const char *path, const char *other)
{
    char *target = file_resolve(path), *name = file_resolve(other);
    bool kept = is_kept_name(name, target);
    free(name);
    free(target);
    return kept;
}
