#include "compare/columns.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/naming.h"

#include <string.h>

#define MOST_LISTED 12

/* What says that two devices are one GPU, or NULL. Only a UUID with its host's name is trusted
 * from file to file, since containers and clones share names and bus addresses. */
static char *identity(const compared_device *who, const char *key)
{
    const char *value = json_get_text(who->about, key), *host = json_get_text(who->host, "name");
    if (!value || !*value || !json_text_is(who->about, "kind", "gpu"))
        return NULL;
    if (host && strcmp(key, "uuid") == 0)
        return text_format("%s\n%s", host, value);
    const char *id = json_get_text(who->about, "id");
    return text_format("%s\n%s\n%.*s", key, value, device_label_length(id), id);
}

/* For each device, the first one that is the same GPU. */
static size_t *find_leaders(const collection *all)
{
    size_t *leaders = memory_zeroed(all->device_count, sizeof *leaders);
    json_t *known = json_object();
    for (size_t i = 0; i < all->device_count; i++) {
        char *keys[] = {identity(&all->devices[i], "pci"), identity(&all->devices[i], "uuid")};
        leaders[i] = i;
        for (size_t n = 0; n < COUNT_OF(keys); n++) {
            if (keys[n] && json_object_get(known, keys[n]))
                leaders[i] = json_get_count(known, keys[n]);
        }
        for (size_t n = 0; n < COUNT_OF(keys); n++) {
            if (keys[n])
                json_set_count(known, keys[n], leaders[i]);
            free(keys[n]);
        }
    }
    json_decref(known);
    return leaders;
}

static int by_leader(const void *a, const void *b, void *context)
{
    const size_t *leaders = context;
    size_t x = ((const device_column *)a)->device, y = ((const device_column *)b)->device;
    if (leaders[x] != leaders[y])
        return leaders[x] < leaders[y] ? -1 : 1;
    return (x > y) - (x < y);
}

/* Takes the name over; a second of that name becomes "NAME #2". */
static char *numbered(json_t *uses, char *name)
{
    size_t count = json_get_count(uses, name) + 1;
    json_set_count(uses, name, count);
    if (count > 1)
        text_append(&name, " #%zu", count);
    return name;
}

static char *title_of(const collection *all, size_t index)
{
    const compared_device *who = &all->devices[index];
    const char *backend = json_get_text(who->about, "backend");
    size_t first = index, siblings = 0, sharing = 0;
    while (first > 0 && all->devices[first - 1].file == who->file)
        first--;
    for (size_t i = first; i < all->device_count && all->devices[i].file == who->file; i++) {
        siblings += all->devices[i].row_count > 0;
        sharing += json_text_is(all->devices[i].about, "backend", backend);
    }
    const compared_file *file = &all->files[who->file];
    char *title = all->file_count > 1 || file->named ? text_copy(file->label) : NULL;
    if (siblings > 1 || !title || !(file->named || strstr(title, backend)))
        list_append(&title, " ", text_copy(sharing > 1 ? who->own_id : backend));
    return title;
}

/* Without asides and trade marks: the top of the page has the whole name. */
static char *group_of(const compared_device *who)
{
    static const char *const marks[] = {"(R)", "(TM)"}, *const asides[] = {" (", " @"};
    const char *name = json_get_text(who->about, "name");
    char *group = text_copy(name && *name ? name : who->own_id), *at;
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        while ((at = strstr(group, marks[i])))
            memmove(at, at + strlen(marks[i]), strlen(at) - strlen(marks[i]) + 1);
    }
    for (size_t i = 0; i < COUNT_OF(asides); i++) {
        if ((at = strstr(group, asides[i])))
            *at = '\0';
    }
    size_t kept = 0;
    uint32_t character;
    for (size_t count = 0; count < 24 && group[kept]; count++)
        kept += text_decode(group + kept, &character);
    if (group[kept]) {
        group[kept] = '\0';
        text_append(&group, "…");
    }
    if (device_is_software(who->about))
        text_append(&group, " [software]");
    return group;
}

device_columns device_columns_of(const collection *all)
{
    device_columns made = {.items = memory_zeroed(all->device_count, sizeof(device_column))};
    for (size_t i = 0; i < all->device_count; i++) {
        if (all->devices[i].row_count > 0)
            made.items[made.count++].device = i;
    }
    size_t *leaders = find_leaders(all);
    qsort_r(made.items, made.count, sizeof(device_column), by_leader, leaders);
    json_t *titles = json_object(), *groups = json_object();
    for (device_column *each = made.items; each < made.items + made.count; each++) {
        bool follows = each > made.items && leaders[each->device] == leaders[each[-1].device];
        each->title = numbered(titles, title_of(all, each->device));
        each->group = follows ? text_copy(each[-1].group)
                              : numbered(groups, group_of(&all->devices[each->device]));
    }
    json_decref(groups);
    json_decref(titles);
    free(leaders);
    return made;
}

/* The higher, the more exactly `wanted` names the column; 0 if it doesn't. */
static int fit(const collection *all, const device_column *column_at, const char *wanted)
{
    const compared_device *who = &all->devices[column_at->device];
    const char *name = json_get_text(who->about, "name");
    if (text_equal(column_at->title, wanted) || json_text_is(who->about, "id", wanted))
        return 5;
    /* A file's CPU is mostly there as its device's baseline. */
    if (text_equal(all->files[who->file].label, wanted))
        return json_text_is(who->about, "kind", "cpu") ? 3 : 4;
    if (text_equal(who->own_id, wanted) || json_text_is(who->about, "backend", wanted) ||
        json_text_is(who->host, "name", wanted))
        return 2;
    return name && strcasestr(name, wanted);
}

bool device_columns_refer_to(device_columns *columns, const collection *all, const char *wanted,
                             fault *why)
{
    int best = 0;
    for (size_t i = 0; i < columns->count; i++) {
        int own = fit(all, &columns->items[i], wanted);
        best = own > best ? own : best;
    }
    char *titles = NULL;
    size_t count = 0;
    for (const device_column *each = columns->items; each < columns->items + columns->count;
         each++) {
        if (fit(all, each, wanted) != best)
            continue;
        columns->reference = each;
        if (++count <= MOST_LISTED)
            list_append(&titles, ", ", text_format("'%s'", each->title));
    }
    bool found = best > 0 && count == 1;
    if (!found) {
        columns->reference = NULL;
        fault_set(why, OUTCOME_FAILED, "usage", "--relative-to: '%s' names %s; choose among: %s%s",
                  wanted, best ? "several columns" : "no column", titles ? titles : "none",
                  count > MOST_LISTED ? ", ..." : "");
    }
    free(titles);
    return found;
}

void device_columns_clear(device_columns *old)
{
    for (size_t i = 0; i < old->count; i++) {
        free(old->items[i].title);
        free(old->items[i].group);
    }
    free(old->items);
}
