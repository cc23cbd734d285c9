/* The winners, what each parameter was worth, and what a winner loses on other devices. */
#include "suites/kernel/outcome.h"

#include "base/ascii.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/naming.h"
#include "suites/kernel/expression.h"
#include "suites/kernel/sweep.h"

#include <string.h>

#define MOST_FINDINGS 12 /* the tables have them all */

/* The outcomes of one section. */
typedef struct part {
    const results *record;
    const sweep_outcome *items;
    size_t count;
} part;

static char *place_text(const results *record, const sweep_outcome *one)
{
    char *text = text_copy(device_short_name(record, one->device));
    list_append(&text, ", ", text_copy(one->label));
    return text;
}

static bool was_searched(const sweep_outcome *one)
{
    return one->entries->screened != NULL;
}

/* ---- To paste ---- */

static bool is_plain(const char *text)
{
    while (ascii_is_word(*text) || (*text && strchr(".-+", *text)))
        text++;
    return !*text;
}

/* Whether a define's text could be split, cut short or worked out if it were read again. */
static bool needs_quotes(const json_t *params, const char *text)
{
    json_t *names = expression_names(text);
    bool needs = !is_plain(text) || strstr(text, "..");
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at)) {
        const char *name = json_object_iter_key(at);
        char *key = text_format("define.%s", name);
        needs |= json_object_get(params, key) || ascii_prefix(name, "size") ||
                 ascii_prefix(name, "group");
        free(key);
    }
    json_decref(names);
    return needs;
}

static char *ini_text(const sweep_outcome *one)
{
    json_t *params = one->winner->row->params;
    char *text = NULL;
    const char *key;
    json_t *value;
    json_object_foreach (params, key, value) {
        /* A search may have tried only one of a key's values. */
        const bool open =
            was_searched(one) ? sweep_is_tunable(key) : json_object_get(one->swept, key) != NULL;
        char *shown = open ? json_as_text(value) : NULL;
        const bool quoted = shown && ascii_prefix(key, "define.") && needs_quotes(params, shown);
        const char *quote = !quoted ? "" : strchr(shown, '"') ? "'" : "\"";
        if (shown)
            list_append(&text, "\n", text_format("%s = %s%s%s", key, quote, shown, quote));
        free(shown);
    }
    return text;
}

/* As a shell takes it. */
static char *flag_text(const char *name, const char *value)
{
    if (is_plain(value))
        return text_format("-D%s=%s", name, value);
    char *flag = text_format("'-D%s=", name);
    for (const char *at = value; *at; at++)
        text_append(&flag, *at == '\'' ? "%c\\''" : "%c", *at);
    text_append(&flag, "'");
    return flag;
}

/* NULL if the kernel has no defines. */
static char *flags_text(const result_row *row)
{
    char *text = NULL;
    const char *key;
    json_t *value;
    json_object_foreach (row->params, key, value) {
        char *shown = ascii_prefix(key, "define.") ? json_as_text(value) : NULL;
        if (shown)
            list_append(&text, " ", flag_text(ascii_prefix(key, "define."), shown));
        free(shown);
    }
    return text;
}

/* ---- Candidates that are of no use ---- */

static const char *mishap_of(const result_row *row)
{
    return row->status == OUTCOME_SKIPPED    ? "refused"
           : row->status == OUTCOME_WRONG    ? "wrong"
           : row->status == OUTCOME_FAILED   ? "failed"
           : row_note_text(row, "disagrees") ? "disagreeing"
                                             : NULL;
}

/* A compiler's log may begin with a preamble, or with warnings. */
static const char *telling_line(const char *reason)
{
    const char *at = strcasestr(reason, "error");
    while (at && at > reason && at[-1] != '\n')
        at--;
    return at ? at : reason;
}

/* Of those that no table shows: each kind once, with the first of it. */
static void add_mishaps(entries *into, const results *record, const sweep_outcome *one)
{
    row_index firsts = {0};
    size_t *counts = memory_zeroed(one->count, sizeof *counts);
    for (const outcome_entry *each = one->entries; each < one->entries + one->count; each++) {
        const result_row *row = each->row;
        if (mishap_of(row) && row_is_probe(row))
            counts[row_index_add(
                &firsts,
                text_format("%s %s", mishap_of(row), row->reason_code ? row->reason_code : ""),
                row)]++;
    }
    for (size_t i = 0; i < firsts.count; i++) {
        const result_row *row = firsts.rows[i];
        const char *reason = telling_line(
            row->status == OUTCOME_OK ? row_note_text(row, "disagrees") : row_reason(row));
        char *setting = outcome_describe(one, row);
        entries_add(into, place_text(record, one),
                    text_format("%zu %s%s %s: %.*s", counts[i], mishap_of(row),
                                counts[i] > 1 ? ", such as" : ",", setting,
                                (int)strcspn(reason, "\n"), reason),
                    row->status == OUTCOME_SKIPPED ? TONE_PLAIN : TONE_WARNING);
        free(setting);
    }
    free(counts);
    row_index_clear(&firsts);
}

/* What a vote of the candidates leaves open; NULL if they all agree. */
static char *vote_text(const sweep_outcome *one)
{
    size_t outvoted = 0;
    for (size_t i = 0; i < one->count; i++)
        outvoted += row_note_text(one->entries[i].row, "disagrees") != NULL;
    if (!outvoted)
        return NULL;
    char *text = one->winner ? text_format("The winner's output outvoted that of %zu", outvoted)
                             : text_copy("No output has a clear majority");
    text_append(&text, ": only an expect file or a reference can tell which is right.");
    return text;
}

/* ---- Tables ---- */

static table *begin_table(page *into, const part *of, const char *subject, size_t lines)
{
    return page_add_table(into, text_format("%s: %s", of->items->section, subject), lines);
}

static char *time_text(const results *record, double microseconds)
{
    const time_unit *unit = time_unit_for(record->unit, (time_range){microseconds, microseconds});
    return amount_text(microseconds / unit->microseconds, unit->symbol);
}

static void add_winners(page *into, const part *of)
{
    table *made = begin_table(into, of, "winners", of->count);
    cell *places = table_add_cells(made, "on", COLUMN_KEY);
    cell *times = table_add_cells(made, "time", COLUMN_FIGURE);
    cell *ties = table_add_cells(made, "tied with", COLUMN_FIGURE);
    cell *tried = table_add_cells(made, "candidates", COLUMN_FIGURE);
    cell *ran = table_add_cells(made, "of use", COLUMN_FIGURE);
    for (size_t i = 0; i < of->count; i++) {
        const sweep_outcome *one = &of->items[i];
        size_t timed = 0;
        for (size_t k = 0; k < one->count; k++)
            timed += one->entries[k].time != NULL;
        places[i].text = place_text(of->record, one);
        tried[i].text = text_format("%zu", one->count);
        ran[i].text = text_format("%zu", timed);
        times[i].text =
            one->winner ? time_text(of->record, one->winner->time->median) : text_copy("no winner");
        if (!one->winner)
            continue;
        times[i].spread = spread_text(one->winner->time);
        ties[i].text = text_format("%zu", one->tied);
        char *text = ini_text(one);
        list_append(&text, "\n", flags_text(one->winner->row));
        entries_add(&made->notes, place_text(of->record, one), text, TONE_PLAIN);
    }
    for (const sweep_outcome *one = of->items; one < of->items + of->count; one++) {
        char *vote = vote_text(one);
        if (vote)
            entries_add(&made->notes, place_text(of->record, one), vote, TONE_WARNING);
        add_mishaps(&made->notes, of->record, one);
    }
}

static char *rival_text(const sweep_outcome *one, const char *key, const outcome_entry *rival)
{
    char *value = param_text(rival->row, key);
    char *change = change_text(rival->time->median / one->winner->time->median);
    char *text =
        text_format("%s (%s%s)", value, was_searched(one) ? "≤ " : "", change ? change : "?");
    free(change);
    free(value);
    return text;
}

static void fill_worth(const sweep_outcome *one, const char *key, column *columns, size_t line)
{
    char *own = param_text(one->winner->row, key);
    json_t *best = outcome_best_by_value(one, key);
    json_object_del(best, own ? own : "");
    const outcome_entry *next = NULL, *worst = NULL;
    for (void *at = json_object_iter(best); at; at = json_object_iter_next(best, at)) {
        const outcome_entry *each = &one->entries[json_integer_value(json_object_iter_value(at))];
        next = !next || each->time->median < next->time->median ? each : next;
        worst = !worst || each->time->median > worst->time->median ? each : worst;
    }
    json_decref(best);
    columns[1].cells[line].text = text_copy(key);
    columns[2].cells[line].text = own;
    columns[3].cells[line].text = next ? rival_text(one, key, next) : NULL;
    columns[4].cells[line].text = worst != next ? rival_text(one, key, worst) : NULL;
}

static void add_worth(page *into, const part *of)
{
    size_t lines = 0;
    for (size_t i = 0; i < of->count; i++)
        lines += of->items[i].winner ? json_object_size(of->items[i].swept) : 0;
    if (!lines)
        return;
    table *made = begin_table(into, of, "what each parameter was worth", lines);
    static const char *const titles[] = {"on", "parameter", "winner", "next best", "worst"};
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        table_add_cells(made, titles[i], i < 2 ? COLUMN_KEY : COLUMN_TEXT);
    size_t line = 0;
    for (const sweep_outcome *one = of->items; one < of->items + of->count; one++) {
        const char *key;
        json_t *value;
        json_object_foreach (one->winner ? one->entries->row->params : NULL, key, value) {
            if (!json_object_get(one->swept, key))
                continue;
            made->columns[0].cells[line].text = place_text(of->record, one);
            fill_worth(one, key, made->columns, line++);
        }
    }
    table_drop_if_empty(made);
    entries_add(
        &made->notes, NULL,
        text_format("In brackets: the least time with that value, against the winner's.%s",
                    was_searched(of->items) ? " One that was not tried may lose less." : ""),
        TONE_PLAIN);
}

static void fill_loss(table *in, cell *shown, const sweep_outcome *from, const sweep_outcome *on)
{
    const outcome_entry *there = outcome_find(on, from->winner->row);
    if (there == on->winner)
        shown->text = text_copy("best");
    else if (there && there->row->status != OUTCOME_OK)
        cell_set_status(in, shown, there->row);
    else if (there && !there->time)
        shown->text = text_copy("disagrees");
    else if (there)
        shown->text = change_text(there->time->median / on->winner->time->median);
    if (there && there->time && there != on->winner && row_note_text(there->row, "tied"))
        table_footnote(in, shown, text_copy("tied with that device's winner"), TONE_PLAIN);
}

static void add_losses(page *into, const part *of)
{
    json_t *by_device = json_object(); /* each winner's index, by device and name */
    size_t lines = 0;
    for (size_t i = 0; i < of->count; i++) {
        lines += of->items[i].winner != NULL;
        if (of->items[i].winner)
            json_set_count(json_ensure(by_device, of->items[i].device, JSON_OBJECT),
                           of->items[i].name, i);
    }
    if (json_object_size(by_device) < 2) {
        json_decref(by_device);
        return;
    }
    table *made = begin_table(into, of, "what each winner loses on the other devices", lines);
    cell *places = table_add_cells(made, "winner on", COLUMN_KEY);
    const char *id;
    json_t *winners;
    json_object_foreach (by_device, id, winners) {
        cell *cells = table_add_cells(made, device_short_name(of->record, id), COLUMN_FIGURE);
        size_t line = 0;
        for (const sweep_outcome *one = of->items; one < of->items + of->count; one++) {
            if (one->winner && !places[line].text)
                places[line].text = place_text(of->record, one);
            if (one->winner && json_object_get(winners, one->name))
                fill_loss(made, &cells[line], one, &of->items[json_get_count(winners, one->name)]);
            line += one->winner != NULL;
        }
    }
    json_decref(by_device);
}

void sweeps_add_tables(page *into, const results *record)
{
    sweep_outcomes all = outcomes_of(record);
    for (size_t first = 0; first < all.count;) {
        part of = {record, &all.items[first], .count = 1};
        while (first + of.count < all.count &&
               text_equal(of.items[of.count].section, of.items->section))
            of.count++;
        add_winners(into, &of);
        add_worth(into, &of);
        add_losses(into, &of);
        first += of.count;
    }
    outcomes_clear(&all);
}

void sweeps_add_findings(entries *into, const overview *of)
{
    sweep_outcomes all = outcomes_of(of->record);
    size_t said = 0;
    for (const sweep_outcome *one = all.items; one < all.items + all.count; one++) {
        if (!one->winner || one->count < 2 || !overview_find_device(of, one->device) ||
            said++ >= MOST_FINDINGS)
            continue;
        char *place = place_text(of->record, one);
        char *setting = outcome_describe(one, one->winner->row);
        char *time = time_text(of->record, one->winner->time->median);
        char *text = text_format("%s on %s: of %zu candidates the fastest is %s, at %s",
                                 one->section, place, one->count, setting, time);
        if (one->tied)
            text_append(&text, "; %zu more %s tied with it", one->tied,
                        one->tied > 1 ? "are" : "is");
        text_append(&text, ".");
        list_append(&text, " ", vote_text(one));
        entries_add(into, text_copy("Tuning"), text, TONE_PLAIN);
        free(time);
        free(setting);
        free(place);
    }
    outcomes_clear(&all);
}
