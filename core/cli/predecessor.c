#include "cli/predecessor.h"

#include "base/text.h"
#include "results/journal.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define KEPT_ENDING ".gpurun-old"

/* Beside the file itself, if the path is a link. NULL if there is no file. */
static char *beside(const char *path, const char *ending)
{
    char *target = realpath(path, NULL);
    char *name = target ? text_format("%s%s", target, ending) : NULL;
    free(target);
    return name;
}

void predecessor_keep(const char *path)
{
    char *target = beside(path, ""), *kept = beside(path, KEPT_ENDING);
    if (target && kept) {
        unlink(kept);
        /* Not every file system has hard links, and snapshots matter more. */
        (void)!link(target, kept);
    }
    free(target);
    free(kept);
}

void predecessor_forget(const char *path)
{
    char *kept = beside(path, KEPT_ENDING);
    if (kept)
        unlink(kept);
    free(kept);
}

static void set_snapshot_aside(const char *path, const char *target)
{
    char *partial = text_format("%s.partial", target);
    char *log = journal_path(path), *moved = journal_path(partial);
    if (rename(target, partial) == 0) {
        (void)rename(log, moved);
        text_complain("%s is as it was; --resume=%s finishes this run", path, partial);
    }
    free(moved);
    free(log);
    free(partial);
}

void predecessor_restore(const char *path)
{
    char *target = beside(path, ""), *kept = beside(path, KEPT_ENDING);
    struct stat now, before;
    if (target && kept && stat(target, &now) == 0 && stat(kept, &before) == 0) {
        if (now.st_ino == before.st_ino) {
            unlink(kept);
        } else {
            set_snapshot_aside(path, target);
            if (rename(kept, target) != 0)
                text_complain("the earlier %s is now %s", path, kept);
        }
    }
    free(target);
    free(kept);
}
