#include "suites/kernel/space.h"

#include "base/ascii.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"
#include "config/load.h"
#include "suites/kernel/defines.h"
#include "suites/kernel/kernel.h"

#include <math.h>
#include <string.h>

#define UNCHOSEN UINT32_MAX
#define MOST_DERIVED 16

json_t *space_describe(const case_draft *draft)
{
    json_t *params = json_copy(draft->params);
    json_object_del(params, "budget");
    return json_pack("{sosOsOsOsO*sOso}", "params", params, "open", draft->open, "quoted",
                     draft->quoted, "given", draft->given, "backend_options",
                     draft->backend_options, "memo", draft->memo, "folder",
                     json_string_nocheck(draft->folder));
}

static json_t *part(const space *room, const char *name)
{
    return json_object_get(room->description, name);
}

/* ---- Axes ---- */

static bool count_of(const json_t *value, uint64_t *count)
{
    value_error ignored;
    return value_count(json_string_value(value), count, &ignored);
}

static int by_count(const void *left, const void *right)
{
    uint64_t first = 0, second = 0;
    count_of(*(json_t *const *)left, &first);
    count_of(*(json_t *const *)right, &second);
    return (first > second) - (first < second);
}

static space_axis axis_of(const char *key, json_t *given)
{
    space_axis axis = {key, json_array(), .ordered = true};
    json_t **values = (json_t **)memory_zeroed(json_object_size(given), sizeof(json_t *));
    for (void *at = json_object_iter(given); at; at = json_object_iter_next(given, at)) {
        uint64_t count;
        values[axis.count] = json_text(json_object_iter_key(at));
        axis.ordered &= count_of(values[axis.count++], &count);
    }
    if (axis.ordered)
        qsort((void *)values, axis.count, sizeof(json_t *), by_count);
    for (size_t i = 0; i < axis.count; i++)
        json_array_append_new(axis.values, values[i]);
    free((void *)values);
    return axis;
}

/* Adds the keys that the text names, and those that their values name, to `keys`. */
static void add_named_keys(const space *room, const char *text, json_t *keys)
{
    json_t *names = expression_names(text ? text : "");
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at)) {
        const char *name = json_object_iter_key(at);
        char *own = text_format("define.%s", name);
        const bool defined = json_object_get(part(room, "params"), own);
        const char *key = !defined && ascii_prefix(name, "group") ? "group" : own;
        json_t *values = json_object_get(part(room, "open"), key);
        if (!json_object_get(keys, key)) {
            json_object_set_new(keys, key, json_true());
            add_named_keys(room, json_get_text(part(room, "params"), key), keys);
            for (void *each = json_object_iter(values); each;
                 each = json_object_iter_next(values, each))
                add_named_keys(room, json_object_iter_key(each), keys);
        }
        free(own);
    }
    json_decref(names);
}

/* So that a walk learns early when `where` has nothing left. */
static void order_axes(space *room)
{
    json_t *keys = json_object();
    add_named_keys(room, json_get_text(part(room, "params"), "where"), keys);
    json_object_update_missing(keys, part(room, "open"));
    room->order = memory_zeroed(room->axis_count + 1, sizeof *room->order);
    size_t placed = 0;
    for (void *at = json_object_iter(keys); at; at = json_object_iter_next(keys, at))
        for (size_t i = 0; i < room->axis_count; i++)
            if (text_equal(room->axes[i].key, json_object_iter_key(at)))
                room->order[placed++] = i;
    json_decref(keys);
}

space *space_open(json_t *description, uint64_t seed)
{
    space *room = memory_zeroed(1, sizeof *room);
    room->description = json_incref(description);
    room->places = json_object();
    room->stream = random_stream(seed, 0);
    const char *key;
    json_t *values;
    json_object_foreach (part(room, "open"), key, values)
        *ARRAY_PUSH(room->axes, room->axis_count) = axis_of(key, values);
    order_axes(room);
    return room;
}

void space_close(space *room)
{
    for (size_t i = 0; i < room->point_count; i++) {
        free(room->points[i]->derived);
        free(room->points[i]);
    }
    for (size_t i = 0; i < room->axis_count; i++)
        json_decref(room->axes[i].values);
    free((void *)room->points);
    free(room->axes);
    free(room->order);
    json_decref(room->places);
    json_decref(room->derived_names);
    json_decref(room->description);
    free(room);
}

/* ---- Points ---- */

/* Both are new objects. */
static json_t *params_of(const space *room, const uint32_t *choices, json_t **quoted)
{
    json_t *params = json_copy(part(room, "params"));
    *quoted = json_copy(part(room, "quoted"));
    for (size_t i = 0; i < room->axis_count; i++) {
        const space_axis *axis = &room->axes[i];
        json_t *value = json_array_get(axis->values, choices[i]);
        json_object_set_nocheck(params, axis->key, value ? value : json_null());
        json_t *given = json_object_get(part(room, "open"), axis->key);
        if (value && json_is_true(json_object_get(given, json_string_value(value))))
            json_object_set_nocheck(*quoted, axis->key, json_true());
        else
            json_object_del(*quoted, axis->key);
    }
    return params;
}

/* Speed often follows these, such as a group's threads, more plainly than it does any one axis. */
static void name_derived(space *room, json_t *numbers)
{
    room->derived_names = json_array();
    for (void *at = json_object_iter(numbers); at; at = json_object_iter_next(numbers, at)) {
        char *key = text_format("define.%s", json_object_iter_key(at));
        const char *text = json_get_text(part(room, "params"), key);
        const bool fixed = text && ascii_is_digit(*text) && !strpbrk(text, "*/%+-");
        if (!fixed && !json_object_get(part(room, "open"), key) &&
            !ascii_prefix(key, "define.size") && room->derived_count < MOST_DERIVED) {
            json_array_append_new(room->derived_names, json_text(json_object_iter_key(at)));
            room->derived_count++;
        }
        free(key);
    }
}

/* One with an error is allowed, so that refining it tells of that. */
static void work_out(space *room, space_point *point, bool whole)
{
    json_t *quoted, *numbers;
    json_t *params = params_of(room, point->choices, &quoted);
    launch_error ignored;
    point->allowed = defines_work_out(params, quoted, &numbers, &ignored) != TRUTH_FALSE;
    if (point->allowed && whole) {
        if (!room->derived_names)
            name_derived(room, numbers);
        point->derived = memory_zeroed(room->derived_count + 1, sizeof *point->derived);
        for (size_t i = 0; i < room->derived_count; i++) {
            const char *name = json_string_value(json_array_get(room->derived_names, i));
            point->derived[i] = (float)log2(fmax(fabs(json_get_real(numbers, name)), 0.5));
        }
    }
    room->effort++;
    json_decref(numbers);
    json_decref(quoted);
    json_decref(params);
}

space_point *space_at(space *room, const uint32_t *choices)
{
    const size_t bytes = room->axis_count * sizeof *choices;
    const json_t *place = json_object_getn(room->places, (const char *)choices, bytes);
    if (place)
        return room->points[json_integer_value(place)];
    json_object_setn_new_nocheck(room->places, (const char *)choices, bytes,
                                 json_integer((json_int_t)room->point_count));
    space_point *point = memory_zeroed(1, sizeof *point + bytes);
    *ARRAY_PUSH(room->points, room->point_count) = point;
    memcpy(point->choices, choices, bytes);
    bool whole = true;
    for (size_t i = 0; i < room->axis_count; i++)
        whole &= choices[i] != UNCHOSEN;
    work_out(room, point, whole);
    return point;
}

uint32_t space_random(space *room, uint64_t bound)
{
    return (uint32_t)(random_bits(room->stream, room->draws++) % bound);
}

static space_point *guess(space *room)
{
    uint32_t choices[CONFIG_MAX_SECTION_KEYS] = {0};
    for (size_t i = 0; i < room->axis_count; i++)
        choices[i] = space_random(room, room->axes[i].count);
    space_point *point = space_at(room, choices);
    return point->allowed && !point->taken ? point : NULL;
}

/* Chooses one axis after another, each from a random value on, and turns back where `where` is
 * false whatever the rest are. It ends early once the space's effort is `until`. */
static space_point *walk(space *room, uint32_t *choices, size_t depth, uint64_t until)
{
    space_point *point = space_at(room, choices);
    if (!point->allowed || depth == room->axis_count)
        return point->allowed && !point->taken ? point : NULL;
    const size_t axis = room->order[depth];
    const uint32_t count = room->axes[axis].count, first = space_random(room, count);
    point = NULL;
    for (uint32_t i = 0; !point && i < count && room->effort < until; i++) {
        choices[axis] = (first + i) % count;
        point = walk(room, choices, depth + 1, until);
    }
    choices[axis] = UNCHOSEN;
    return point;
}

/* Guesses favour no point, but only a walk finds a rare one or shows that there is none. */
space_point *space_draw(space *room)
{
    const uint64_t most = room->effort + SPACE_MOST_EFFORT;
    uint32_t choices[CONFIG_MAX_SECTION_KEYS];
    memset(choices, 0xff, sizeof choices);
    room->gave_up = false;
    for (uint64_t turn = 128; room->effort < most; turn *= 2) {
        space_point *point = NULL;
        for (uint64_t i = 0; !point && i < turn / 2 && room->effort < most; i++)
            point = guess(room);
        const uint64_t until = size_min(most, room->effort + turn);
        if (point || (point = walk(room, choices, 0, until)) || room->effort < until)
            return point;
    }
    room->gave_up = true;
    return NULL;
}

char *space_point_name(const space *room, const space_point *point)
{
    char *name = text_copy("");
    for (size_t i = 0; i < room->axis_count; i++)
        text_append(&name, "%s%u", i ? "." : "", point->choices[i]);
    return name;
}

space_point *space_point_named(space *room, const char *name)
{
    uint32_t choices[CONFIG_MAX_SECTION_KEYS] = {0};
    for (size_t i = 0; name && i < room->axis_count; i++) {
        char *end;
        const unsigned long choice = strtoul(name, &end, 10);
        choices[i] = (uint32_t)choice;
        name = end != name && choice < room->axes[i].count ? end + (*end == '.') : NULL;
    }
    space_point *point = name && !*name ? space_at(room, choices) : NULL;
    return point && point->allowed ? point : NULL;
}

draft_verdict space_refine(const space *room, const space_point *point, case_draft *draft)
{
    json_t *quoted, *overruled = json_object();
    json_t *params = params_of(room, point->choices, &quoted);
    *draft = (case_draft){.params = params,
                          .folder = json_get_text(room->description, "folder"),
                          .given = part(room, "given"),
                          .quoted = quoted,
                          .backend_options = part(room, "backend_options"),
                          .memo = part(room, "memo"),
                          .overruled = overruled};
    const draft_verdict verdict = kernel_refine_case(draft);
    draft->quoted = draft->overruled = NULL;
    json_decref(overruled);
    json_decref(quoted);
    return verdict;
}
