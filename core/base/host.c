#include "base/host.h"

#include "base/file.h"
#include "base/launcher.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/text.h"

#include <glob.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

/* For drivers' own needs, and for the pieces in which inputs are made and checked. */
#define HEADROOM (64 * MIB)

static uint64_t read_number(const char *folder, const char *file, const char *prefix,
                            uint64_t missing)
{
    char *path = text_format("%s/%s", folder, file);
    char *line = file_line(path, prefix);
    char *end = line;
    uint64_t value = line ? strtoull(line, &end, 10) : 0;
    bool found = end != line;
    free(line);
    free(path);
    return found ? value : missing;
}

typedef struct cgroup_files {
    const char *controller, *mount, *limit, *usage, *reclaimable[2];
} cgroup_files;

static const cgroup_files cgroup_versions[] = {
    {"::", "sys/fs/cgroup", "memory.max", "memory.current", {"inactive_file ", "active_file "}},
    {":memory:",
     "sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_inactive_file ", "total_active_file "}},
};

static uint64_t group_free_bytes(const char *folder, const cgroup_files *files)
{
    uint64_t limit = read_number(folder, files->limit, "", UINT64_MAX);
    if (limit == UINT64_MAX)
        return limit;
    uint64_t used = read_number(folder, files->usage, "", 0);
    for (size_t i = 0; i < COUNT_OF(files->reclaimable); i++)
        used -= size_min(used, read_number(folder, "memory.stat", files->reclaimable[i], 0));
    return limit - size_min(limit, used);
}

/* Any ancestor may hold the limit, and a container sees its own group as the root. */
static uint64_t cgroup_free_bytes(const char *root, const char *groups, const cgroup_files *files)
{
    const char *line = strstr(groups, files->controller);
    if (!line)
        return UINT64_MAX;
    line += strlen(files->controller);
    char *folder = text_format("%s/%s%.*s", root, files->mount, (int)strcspn(line, "\n"), line);
    char *group = folder + strlen(root) + 1 + strlen(files->mount);
    uint64_t least = group_free_bytes(folder, files);
    for (char *slash; (slash = strrchr(group, '/'));) {
        *slash = '\0';
        least = size_min(least, group_free_bytes(folder, files));
    }
    free(folder);
    return least;
}

uint64_t host_free_bytes(const char *root)
{
    uint64_t least = size_mul(read_number(root, "proc/meminfo", "MemAvailable", UINT64_MAX), KIB);

    char *path = text_format("%s/proc/self/cgroup", root);
    char *groups = NULL;
    size_t size;
    fault ignored;
    if (file_read(path, MIB, &groups, &size, &ignored))
        for (size_t i = 0; i < COUNT_OF(cgroup_versions); i++)
            least = size_min(least, cgroup_free_bytes(root, groups, &cgroup_versions[i]));
    free(groups);
    free(path);

    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY) {
        uint64_t used = read_number(root, "proc/self/status", "VmSize", 0) * KIB;
        least = size_min(least, space.rlim_cur - size_min(space.rlim_cur, used));
    }
    return least;
}

bool host_has_room(uint64_t bytes, fault *why)
{
    if (bytes < MIB)
        return true;
    uint64_t available = host_free_bytes("");
    available -= size_min(available, HEADROOM);
    return bytes <= available ||
           fault_skip(why, "host_memory", "needs %s of host memory, and %s is free",
                      text_bytes(bytes).text, text_bytes(available).text);
}

static void set_from_file(json_t *host, const char *key, const char *path, const char *prefix)
{
    char *value = file_line(path, prefix);
    if (value) {
        size_t start = strspn(value, "\"");
        value[start + strcspn(value + start, "\"")] = '\0';
        json_set_text(host, key, value + start);
    }
    free(value);
}

static void set_battery(json_t *host)
{
    glob_t found;
    if (glob("/sys/class/power_supply/BAT*/status", 0, NULL, &found) == 0) {
        char *status = file_line(found.gl_pathv[0], "");
        json_object_set_new(host, "on_battery", json_boolean(text_equal(status, "Discharging")));
        free(status);
    }
    globfree(&found);
}

json_t *host_describe(void)
{
    json_t *host = json_object();
    struct utsname system;
    if (uname(&system) == 0) {
        json_set_text(host, "name", system.nodename);
        json_set_text(host, "kernel", system.release);
        json_set_text(host, "architecture", system.machine);
    }
    set_from_file(host, "os", "/etc/os-release", "PRETTY_NAME=");
    set_from_file(host, "cpu", "/proc/cpuinfo", "model name");
    json_set_count(host, "cpus", (uint64_t)sysconf(_SC_NPROCESSORS_ONLN));
    set_from_file(host, "affinity", "/proc/self/status", "Cpus_allowed_list");
    set_from_file(host, "governor", "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "");
    json_set_count(host, "memory_bytes", read_number("", "proc/meminfo", "MemTotal", 0) * KIB);
    set_battery(host);
    unsigned long rank;
    if (launcher_rank(&rank))
        json_set_count(host, "rank", rank);
    return host;
}
