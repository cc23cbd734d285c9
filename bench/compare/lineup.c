#include "compare/lineup.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/naming.h"

#include <string.h>

#define MOST_LISTED 12

/* What says that two entrants are one GPU, or NULL. Only a UUID with its host's name is trusted
 * from file to file, since containers and clones share names and bus addresses. */
static char *identity(const entrant *who, const char *key)
{
    const char *value = json_get_text(who->device, key), *host = json_get_text(who->host, "name");
    if (!value || !*value || !json_text_is(who->device, "kind", "gpu"))
        return NULL;
    if (host && strcmp(key, "uuid") == 0)
        return text_format("%s\n%s", host, value);
    const char *id = json_get_text(who->device, "id");
    return text_format("%s\n%s\n%.*s", key, value, device_label_length(id), id);
}

/* For each entrant, the first one that is the same GPU. */
static size_t *find_leaders(const collection *all)
{
    size_t *leaders = memory_zeroed(all->entrant_count, sizeof *leaders);
    json_t *known = json_object();
    for (size_t i = 0; i < all->entrant_count; i++) {
        char *keys[] = {identity(&all->entrants[i], "pci"), identity(&all->entrants[i], "uuid")};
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
    size_t x = ((const seat *)a)->entrant, y = ((const seat *)b)->entrant;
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
    const entrant *who = &all->entrants[index];
    const char *backend = json_get_text(who->device, "backend");
    size_t first = index, siblings = 0, sharing = 0;
    while (first > 0 && all->entrants[first - 1].source == who->source)
        first--;
    for (size_t i = first; i < all->entrant_count && all->entrants[i].source == who->source; i++) {
        siblings += all->entrants[i].row_count > 0;
        sharing += json_text_is(all->entrants[i].device, "backend", backend);
    }
    const source *file = &all->sources[who->source];
    char *title = all->source_count > 1 || file->named ? text_copy(file->label) : NULL;
    if (siblings > 1 || !title || !(file->named || strstr(title, backend)))
        list_append(&title, " ", text_copy(sharing > 1 ? who->own_id : backend));
    return title;
}

/* Without asides and trade marks: the top of the page has the whole name. */
static char *group_of(const entrant *who)
{
    static const char *const marks[] = {"(R)", "(TM)"}, *const asides[] = {" (", " @"};
    const char *name = json_get_text(who->device, "name");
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
    if (device_is_software(who->device))
        text_append(&group, " [software]");
    return group;
}

lineup lineup_of(const collection *all)
{
    lineup made = {.seats = memory_zeroed(all->entrant_count, sizeof(seat))};
    for (size_t i = 0; i < all->entrant_count; i++) {
        if (all->entrants[i].row_count > 0)
            made.seats[made.count++].entrant = i;
    }
    size_t *leaders = find_leaders(all);
    qsort_r(made.seats, made.count, sizeof(seat), by_leader, leaders);
    json_t *titles = json_object(), *groups = json_object();
    for (seat *each = made.seats; each < made.seats + made.count; each++) {
        bool follows = each > made.seats && leaders[each->entrant] == leaders[each[-1].entrant];
        each->title = numbered(titles, title_of(all, each->entrant));
        each->group = follows ? text_copy(each[-1].group)
                              : numbered(groups, group_of(&all->entrants[each->entrant]));
    }
    json_decref(groups);
    json_decref(titles);
    free(leaders);
    return made;
}

/* The higher, the more exactly `wanted` names the column; 0 if it doesn't. */
static int fit(const collection *all, const seat *column_at, const char *wanted)
{
    const entrant *who = &all->entrants[column_at->entrant];
    const char *name = json_get_text(who->device, "name");
    if (text_equal(column_at->title, wanted) || json_text_is(who->device, "id", wanted))
        return 5;
    /* A file's CPU is mostly there as its device's baseline. */
    if (text_equal(all->sources[who->source].label, wanted))
        return json_text_is(who->device, "kind", "cpu") ? 3 : 4;
    if (text_equal(who->own_id, wanted) || json_text_is(who->device, "backend", wanted) ||
        json_text_is(who->host, "name", wanted))
        return 2;
    return name && strcasestr(name, wanted);
}

bool lineup_refer_to(lineup *columns, const collection *all, const char *wanted, fault *why)
{
    int best = 0;
    for (size_t i = 0; i < columns->count; i++) {
        int own = fit(all, &columns->seats[i], wanted);
        best = own > best ? own : best;
    }
    char *titles = NULL;
    size_t count = 0;
    for (const seat *each = columns->seats; each < columns->seats + columns->count; each++) {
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

void lineup_clear(lineup *old)
{
    for (size_t i = 0; i < old->count; i++) {
        free(old->seats[i].title);
        free(old->seats[i].group);
    }
    free(old->seats);
}
