#include "cli/output_file.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool refused(const char *path, int cause, fault *why)
{
    return fault_fail(why, "file", "cannot write %s: %s", path, strerror(cause));
}

static bool same_inode(const struct stat *first, const struct stat *second)
{
    return first->st_dev == second->st_dev && first->st_ino == second->st_ino;
}

static bool look_at(const char *path, struct stat *status)
{
    return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, status) : stat(path, status)) == 0;
}

bool file_is_same(const char *first, const char *second)
{
    struct stat one, other;
    return look_at(first, &one) && look_at(second, &other) && same_inode(&one, &other);
}

char *file_resolve(const char *path)
{
    char *resolved = realpath(path, NULL);
    if (resolved)
        return resolved;
    char *folder = file_folder(path), *real_folder = realpath(folder, NULL);
    resolved = real_folder ? text_format("%s/%s", real_folder, basename(path)) : text_copy(path);
    free(real_folder);
    free(folder);
    return resolved;
}

/* The new file, beside the one that it will replace. */
typedef struct replacement {
    char *target, *path;
    int descriptor;
} replacement;

static void replacement_discard(replacement *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->path)
        unlink(file->path);
    free(file->path);
    free(file->target);
}

/* Returns an errno value. */
static int replacement_open(const char *path, replacement *file)
{
    *file = (replacement){.target = realpath(path, NULL), .descriptor = -1};
    if (!file->target && (errno != ENOENT || !*path))
        return errno;
    if (!file->target)
        file->target = text_copy(path);
    struct stat old;
    bool exists = stat(file->target, &old) == 0;
    if (exists && S_ISDIR(old.st_mode))
        return EISDIR;
    if (exists && access(file->target, W_OK) != 0)
        return errno;

    char *folder = file_folder(file->target);
    char *name = text_format("%s/.gpurun-XXXXXX", folder);
    free(folder);
    file->descriptor = mkostemp(name, O_CLOEXEC);
    if (file->descriptor < 0) {
        int cause = errno;
        free(name);
        return cause;
    }
    file->path = name;
    mode_t mask = umask(0);
    umask(mask);
    /* Some file systems have no modes; the contents matter more. */
    (void)fchmod(file->descriptor, exists ? old.st_mode & 0777 : 0666 & ~mask);
    return 0;
}

bool file_check_writable(const char *path, fault *why)
{
    if (file_is_stream(path))
        return access(path, W_OK) == 0 || refused(path, errno, why);
    replacement file;
    int cause = replacement_open(path, &file);
    if (!cause && write(file.descriptor, "", 1) != 1)
        cause = errno;
    replacement_discard(&file);
    return !cause || refused(path, cause, why);
}

/* Returns an errno value. */
static int lock_file(const char *path, int *descriptor)
{
    for (;;) {
        *descriptor = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (*descriptor < 0)
            return errno;
        /* Any other error is of a file system without locks, where a run is still worth having. */
        bool taken = lockf(*descriptor, F_TLOCK, 0) != 0 && (errno == EAGAIN || errno == EACCES);
        struct stat held, named;
        /* Its last owner may have removed it since it was opened. */
        if (!taken && fstat(*descriptor, &held) == 0 && stat(path, &named) == 0 &&
            same_inode(&held, &named))
            return 0;
        close(*descriptor);
        if (taken)
            return EAGAIN;
    }
}

/* On a file of its own, since each replacement is a new inode. */
bool file_lock_for_writing(const char *path, file_lock *lock, fault *why)
{
    *lock = (file_lock){0};
    if (!file_check_writable(path, why))
        return false;
    if (file_is_stream(path))
        return true;
    char *target = file_resolve(path), *folder = file_folder(target);
    char *name = text_format("%s/.%s.lock", folder, basename(target));
    int cause = lock_file(name, &lock->descriptor);
    if (cause == EAGAIN)
        fault_set(why, OUTCOME_FAILED, "file",
                  "cannot write %s: another gpurun is writing it; give each its own --output",
                  path);
    else if (cause)
        refused(name, cause, why);
    else
        lock->path = text_copy(name);
    free(name);
    free(folder);
    free(target);
    return !cause;
}

void file_unlock(file_lock *lock)
{
    if (!lock->path)
        return;
    unlink(lock->path);
    close(lock->descriptor);
    free(lock->path);
    lock->path = NULL;
}

/* Closes `out`, and returns an errno value. */
static int fill(FILE *out, bool durable, file_writer write, const void *context)
{
    errno = 0;
    write(out, context);
    int cause = 0;
    if (fflush(out) != 0 || ferror(out) || (durable && fsync(fileno(out)) != 0))
        cause = errno ? errno : EIO;
    if (fclose(out) != 0 && !cause)
        cause = errno;
    return cause;
}

bool file_replace(const char *path, file_writer write, const void *context, fault *why)
{
    if (file_is_stream(path)) {
        FILE *out = fopen(path, "we");
        int cause = out ? fill(out, false, write, context) : errno;
        return !cause || refused(path, cause, why);
    }
    replacement file;
    int cause = replacement_open(path, &file);
    if (!cause && file.path) {
        FILE *out = fdopen(file.descriptor, "w");
        if (!out)
            memory_exhausted();
        file.descriptor = -1;
        cause = fill(out, true, write, context);
        if (!cause && rename(file.path, file.target) != 0)
            cause = errno;
    }
    replacement_discard(&file);
    return !cause || refused(path, cause, why);
}
