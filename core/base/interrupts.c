#include "base/interrupts.h"

#include "base/file.h"
#include "base/text.h"

#include <dirent.h>
#include <stdlib.h>

static char *line_of(const char *root, const char *folder, const char *vector, const char *file)
{
    char *path = text_format("%s/%s/%s/%s", root, folder, vector, file);
    char *line = file_line(path, "");
    free(path);
    return line;
}

static uint64_t times_fired(const char *root, const char *vector)
{
    char *counts = line_of(root, "sys/kernel/irq", vector, "per_cpu_count");
    uint64_t sum = 0;
    for (char *next = counts; next; next = *next == ',' ? next + 1 : NULL)
        sum += strtoull(next, &next, 10);
    free(counts);
    return sum;
}

/* CPU_SETSIZE unless there is exactly one. */
static size_t serving_processor(const char *root, const char *vector)
{
    char *list = line_of(root, "proc/irq", vector, "effective_affinity_list");
    char *end = list;
    size_t processor = list ? strtoul(list, &end, 10) : 0;
    bool one = end != list && !*end && processor < CPU_SETSIZE;
    free(list);
    return one ? processor : CPU_SETSIZE;
}

static void count_served(const char *root, const char *pci, uint64_t served[CPU_SETSIZE])
{
    char *path = text_format("%s/sys/bus/pci/devices/%s/msi_irqs", root, pci);
    DIR *vectors = opendir(path);
    free(path);
    if (!vectors)
        return;
    for (const struct dirent *entry; (entry = readdir(vectors));) {
        size_t processor = serving_processor(root, entry->d_name);
        if (processor < CPU_SETSIZE)
            served[processor] += times_fired(root, entry->d_name);
    }
    closedir(vectors);
}

void interrupts_exclude(const char *root, const char *pci, cpu_set_t *allowed)
{
    uint64_t served[CPU_SETSIZE] = {0};
    count_served(root, pci, served);
    int all = CPU_COUNT(allowed);
    for (int left = all - 1; left >= 2 && 2 * left >= all; left--) {
        size_t busiest = 0;
        uint64_t most = 0;
        for (size_t processor = 0; processor < CPU_SETSIZE; processor++) {
            if (CPU_ISSET(processor, allowed) && served[processor] > most) {
                busiest = processor;
                most = served[processor];
            }
        }
        if (most == 0)
            return;
        CPU_CLR(busiest, allowed);
    }
}

void interrupts_avoid(const char *pci)
{
    cpu_set_t allowed;
    if (!pci || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    interrupts_exclude("", pci, &allowed);
    sched_setaffinity(0, sizeof allowed, &allowed);
}
