#include "report/scores.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/naming.h"

#include <math.h>

typedef struct contest {
    const overview *of;
    const char *suite;
    const view_score *score;
} contest;

static bool is_time(const contest *in)
{
    return !quantity_rate_unit(in->score->what);
}

static report_metric clock_of(const contest *in, const result_row *row)
{
    return is_time(in) ? METRIC_HOST : row_clock(row, in->of->options);
}

/* What the score counts, for each microsecond; NAN for a row that takes no part. */
static double speed_of(const contest *in, const result_row *row)
{
    const view_score *score = in->score;
    if (!text_equal(row->suite, in->suite) ||
        (score->key && !json_text_is(row->params, score->key, score->value)) ||
        (score->takes && !score->takes(row)))
        return NAN;
    double time = time_figure(row_time(row, clock_of(in, row)), in->of->options->stat);
    double speed = quantity_amount(score->what, row) / time;
    return isnormal(speed) ? speed : NAN;
}

static bool is_cached(const contest *in, const result_row *row)
{
    return in->score->avoids_cache && row_note_text(row, "in_cache");
}

static bool beats(const contest *in, const result_row *row, const result_row *best)
{
    if (is_cached(in, row) != is_cached(in, best))
        return is_cached(in, best);
    if (in->score->of_largest && row->work.flops != best->work.flops)
        return row->work.flops > best->work.flops;
    return speed_of(in, row) > speed_of(in, best);
}

static const result_row *best_row(const contest *in, const char *device)
{
    const result_row *best = NULL;
    for (size_t i = 0; i < in->of->rows.count; i++) {
        const result_row *row = in->of->rows.rows[i];
        if (text_equal(row->device, device) && !isnan(speed_of(in, row)) &&
            (!best || beats(in, row, best)))
            best = row;
    }
    return best;
}

static char *circumstances(const contest *in, const result_row *row)
{
    const overview *of = in->of;
    char *text = NULL;
    for (void *at = json_object_iter(row->params); at;
         at = json_object_iter_next(row->params, at)) {
        const char *key = json_object_iter_key(at);
        bool stated = text_has_word(in->score->stated, key);
        bool wordy = text_has_word(view_of(in->suite)->unstated, key);
        for (size_t i = 0; !stated && !wordy && i < of->rows.count; i++) {
            const result_row *other = of->rows.rows[i];
            stated = !isnan(speed_of(in, other)) &&
                     !json_equal(json_object_iter_value(at), json_object_get(other->params, key));
        }
        list_append(&text, ", ", stated ? setting_text(row, key) : NULL);
    }
    bool clocks_differ = false, methods_differ = false;
    for (size_t i = 0; i < of->rows.count; i++) {
        const result_row *other = of->rows.rows[i];
        if (isnan(speed_of(in, other)))
            continue;
        clocks_differ |= clock_of(in, other) != clock_of(in, row);
        methods_differ |= other->method != row->method;
    }
    if (clocks_differ)
        list_append(&text, ", ", text_format("%s clock", clock_name(clock_of(in, row))));
    list_append(&text, ", ", methods_differ ? text_format("method %d", row->method) : NULL);
    list_append(&text, ", ", is_cached(in, row) ? text_copy("maybe from cache") : NULL);
    return text;
}

static void spell(const contest *in, score_card *card)
{
    time_range range = {0};
    for (size_t i = 0; i < card->count; i++)
        time_range_add(&range, 1 / card->entries[i].speed);
    const time_unit *time = time_unit_for(in->of->record->unit, range);
    rate_unit rate = {0};
    if (!is_time(in))
        rate = rate_unit_for(quantity_rate_unit(in->score->what), 1e-3 / range.least);
    const char *counted = in->score->per_second;
    card->unit = text_copy(counted ? counted : is_time(in) ? time->symbol : rate.symbol);
    for (score_entry *each = card->entries; each < card->entries + card->count; each++)
        each->figure = figure_text(counted       ? 1e6 * each->speed
                                   : is_time(in) ? 1 / each->speed / time->microseconds
                                                 : 1e-3 * each->speed / rate.billions);
}

static score_entry entry_of(const contest *in, const overview_device *device, const result_row *row)
{
    time_summary cost = time_without_runs(*row_time(row, clock_of(in, row)));
    double *times[] = {&cost.median, &cost.mean, &cost.min, &cost.p95, &cost.ci_low, &cost.ci_high};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        *times[i] /= quantity_amount(in->score->what, row);
    double speed = speed_of(in, row);
    return (score_entry){device, row, clock_of(in, row), cost, speed, NULL, circumstances(in, row)};
}

static void add_card(score_cards *into, const contest *in)
{
    score_card made = {.score = in->score};
    for (size_t i = 0; i < in->of->device_count; i++) {
        const result_row *row = best_row(in, in->of->devices[i].id);
        if (row && !overview_is_aside(in->of, row))
            made.entries[made.count++] = entry_of(in, &in->of->devices[i], row);
    }
    if (!made.count)
        return;
    spell(in, &made);
    *ARRAY_PUSH(into->items, into->count) = made;
}

score_cards score_cards_of(const overview *of)
{
    score_cards made = {0};
    for (size_t i = 0; view_at(i); i++) {
        for (const view_score *each = view_at(i)->view->scores; each && each->title; each++)
            add_card(&made, &(contest){of, view_at(i)->suite, each});
    }
    return made;
}

void score_cards_clear(score_cards *old)
{
    for (size_t i = 0; i < old->count; i++) {
        for (size_t j = 0; j < old->items[i].count; j++) {
            free(old->items[i].entries[j].figure);
            free(old->items[i].entries[j].aside);
        }
        free(old->items[i].unit);
    }
    free(old->items);
    *old = (score_cards){0};
}

const score_entry *score_entry_of(const score_card *in, const overview_device *device)
{
    for (size_t i = 0; i < in->count; i++) {
        if (in->entries[i].device == device)
            return &in->entries[i];
    }
    return NULL;
}

bool scores_compare(const score_card *in, const score_entry *first, const score_entry *second)
{
    const result_row *a = first->row, *b = second->row;
    char name[64];
    for (const char *keys = in->score->stated;
         in->score->of_largest && keys && text_next_word(&keys, name, sizeof name);) {
        const json_t *own = json_object_get(a->params, name);
        const json_t *other = json_object_get(b->params, name);
        if (own != other && !json_equal(own, other))
            return false;
    }
    return first->clock == second->clock && a->method == b->method &&
           (!in->score->avoids_cache ||
            !row_note_text(a, "in_cache") == !row_note_text(b, "in_cache"));
}
