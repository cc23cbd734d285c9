#include "cpu/quota.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PROCESSORS = 1 << 16 };

uint32_t quota_affinity(void)
{
    /* The kernel refuses a mask that is shorter than its own. */
    for (size_t capacity = CPU_SETSIZE; capacity <= MAX_PROCESSORS; capacity *= 2) {
        cpu_set_t *mask = CPU_ALLOC(capacity);
        if (!mask)
            break;
        size_t bytes = CPU_ALLOC_SIZE(capacity);
        int count = sched_getaffinity(0, bytes, mask) == 0 ? CPU_COUNT_S(bytes, mask) : 0;
        bool too_short = count == 0 && errno == EINVAL;
        CPU_FREE(mask);
        if (!too_short)
            return count > 0 ? (uint32_t)count : 1;
    }
    return 1;
}

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length < (int)sizeof path ? fopen(path, "re") : NULL;
}

/* A file's first two numbers; 0 for what is missing or is a word, such as "max". */
static void read_numbers(const char *folder, const char *name, double numbers[2])
{
    char line[64] = "";
    FILE *file = open_in(folder, name);
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        fclose(file);
    }
    char *rest = line;
    for (int i = 0; i < 2; i++)
        numbers[i] = (double)strtoll(rest, &rest, 10);
}

static double folder_limit(const char *folder, bool unified)
{
    double quota[2];
    read_numbers(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (!unified) {
        double period[2];
        read_numbers(folder, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    return quota[0] > 0 && quota[1] > 0 ? quota[0] / quota[1] : 0;
}

static double tighter(double a, double b)
{
    return a > 0 && (b <= 0 || a < b) ? a : b;
}

static bool lists_cpu(char *controllers)
{
    while (controllers)
        if (strcmp(strsep(&controllers, ","), "cpu") == 0)
            return true;
    return false;
}

/* The process's group in one hierarchy, from lines of "ID:CONTROLLERS:PATH". */
static bool find_group(const char *process, bool unified, char group[PATH_MAX])
{
    FILE *file = open_in(process, "cgroup");
    if (!file)
        return false;
    bool found = false;
    char *line = NULL;
    size_t capacity = 0;
    while (!found && getline(&line, &capacity, file) > 0) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        found = rest && (unified ? *controllers == '\0' : lists_cpu(controllers));
        if (found)
            snprintf(group, PATH_MAX, "%s", strsep(&rest, "\n"));
    }
    free(line);
    fclose(file);
    return found;
}

/* mountinfo writes a space as \040. */
static char *unescape(char *path)
{
    char *out = path;
    for (const char *in = path; *in; in++) {
        if (*in == '\\' && strspn(in + 1, "01234567") >= 3) {
            *out++ = (char)((in[1] - '0') * 64 + (in[2] - '0') * 8 + (in[3] - '0'));
            in += 3;
        } else {
            *out++ = *in;
        }
    }
    *out = '\0';
    return path;
}

/* A container's mount starts at its own group, `root`, and shows only what lies below that. */
static const char *below_root(const char *group, const char *root)
{
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    return strncmp(group, root, length) == 0 && group[length] == '/' ? group + length : "";
}

/* A parent's limit binds its children, so look at every level up to the mount. */
static double hierarchy_limit(const char *mount, const char *group, bool unified)
{
    char folder[2 * PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s%s/", mount, group) >= (int)sizeof folder)
        return 0;
    double limit = 0;
    for (char *slash; (slash = strrchr(folder + strlen(mount), '/'));) {
        *slash = '\0';
        limit = tighter(limit, folder_limit(folder, unified));
    }
    return limit;
}

/* `line` is "ID PARENT DEVICE ROOT MOUNT OPTIONS... - TYPE SOURCE CONTROLLERS". */
static double mount_limit(const char *process, char *line)
{
    char *tail = strstr(line, " - ");
    if (!tail)
        return 0;
    *tail = '\0';
    tail += strlen(" - ");
    const char *type = strsep(&tail, " ");
    strsep(&tail, " ");
    bool unified = strcmp(type, "cgroup2") == 0;
    if (!unified && !(strcmp(type, "cgroup") == 0 && lists_cpu(strsep(&tail, "\n"))))
        return 0;
    for (int skipped = 0; skipped < 3; skipped++)
        strsep(&line, " ");
    char *root = strsep(&line, " ");
    char *mount = strsep(&line, " ");
    char group[PATH_MAX];
    if (!root || !mount || !find_group(process, unified, group))
        return 0;
    return hierarchy_limit(unescape(mount), below_root(group, unescape(root)), unified);
}

double quota_cgroup(const char *process)
{
    FILE *mounts = open_in(process, "mountinfo");
    if (!mounts)
        return 0;
    double limit = 0;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, mounts) > 0)
        limit = tighter(limit, mount_limit(process, line));
    free(line);
    fclose(mounts);
    return limit;
}

uint32_t quota_threads(uint32_t affinity, double cgroup)
{
    if (cgroup <= 0 || cgroup >= affinity)
        return affinity;
    return cgroup < 1 ? 1 : (uint32_t)cgroup;
}
