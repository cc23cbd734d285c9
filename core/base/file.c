#include "base/file.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <ftw.h>
#include <string.h>
#include <sys/stat.h>

int file_load(const char *path, size_t limit, char **bytes, size_t *size)
{
    *bytes = NULL;
    *size = 0;
    FILE *in = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (!in)
        return errno;
    struct stat status;
    bool is_sized = fstat(fileno(in), &status) == 0 && S_ISREG(status.st_mode);
    int cause = is_sized && (size_t)status.st_size > limit ? EFBIG : 0;
    for (size_t capacity = 1 << 16; !cause && (!*bytes || !feof(in)); capacity *= 2) {
        size_t wanted = capacity <= limit ? capacity : limit + 1;
        *bytes = memory_resize(*bytes, wanted + 1, 1);
        *size += fread(*bytes + *size, 1, wanted - *size, in);
        (*bytes)[*size] = '\0';
        cause = ferror(in) ? errno : *size > limit ? EFBIG : 0;
    }
    if (in != stdin)
        fclose(in);
    if (cause) {
        free(*bytes);
        *bytes = NULL;
    }
    return cause;
}

bool file_read(const char *path, size_t limit, char **bytes, size_t *size, fault *why)
{
    int cause = file_load(path, limit, bytes, size);
    if (cause == EFBIG)
        return fault_fail(why, "file", "%s is over the limit of %s", path, text_bytes(limit).text);
    return !cause || fault_fail(why, "file", "cannot read %s: %s", path, strerror(cause));
}

char *file_line(const char *path, const char *prefix)
{
    FILE *in = fopen(path, "re");
    if (!in)
        return NULL;
    char *line = NULL;
    char *found = NULL;
    size_t capacity = 0;
    while (!found && getline(&line, &capacity, in) >= 0) {
        if (strncmp(line, prefix, strlen(prefix)) != 0)
            continue;
        const char *value = line + strlen(prefix);
        value += strspn(value, " \t:");
        found = text_format("%.*s", (int)strcspn(value, "\n"), value);
    }
    free(line);
    fclose(in);
    return found;
}

char *file_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return text_copy(".");
    return text_format("%.*s", slash == path ? 1 : (int)(slash - path), path);
}

bool file_is_stream(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void file_remove_tree(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
