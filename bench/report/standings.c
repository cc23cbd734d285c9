#include "report/standings.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/naming.h"
#include "report/scores.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define MARGIN 1.03      /* a smaller lead is no reason to choose an API */
#define TIED_WITHIN 1.1  /* figures further apart, or less sure, are not known to be alike */
#define LONGEST_TITLE 72 /* with its aside, so that a device's figures fit beside it */

/* ---- The table ---- */

/* The aside that most entries share, if it fits in the title. */
static const char *usual_aside(const score_card *card)
{
    const char *usual = NULL;
    size_t most = 0;
    for (size_t i = 0; i < card->count; i++) {
        size_t alike = 0;
        for (size_t j = 0; j < card->count; j++)
            alike += text_equal(card->entries[i].aside, card->entries[j].aside);
        if (alike > most || (alike == most && overview_is_gpu(card->entries[i].device))) {
            most = alike;
            usual = card->entries[i].aside;
        }
    }
    return usual && strlen(card->score->title) + strlen(usual) < LONGEST_TITLE ? usual : NULL;
}

static char *hardware_name(const overview_device *first)
{
    return text_format("%.*s%s", device_label_length(first->id), first->id,
                       overview_is_gpu(first) ? device_product(first->about) : "CPU");
}

static void add_device(table *into, const overview *of, const overview_device *on,
                       const score_cards *cards, json_t *answers)
{
    cell *cells =
        table_add_column(into, hardware_name(&of->devices[on->hardware]),
                         text_copy(on->name + device_label_length(on->name)), COLUMN_FIGURE)
            ->cells;
    size_t line = 0;
    for (; line < cards->count; line++) {
        const score_entry *own = score_entry_of(&cards->items[line], on);
        if (!own)
            continue;
        cells[line].text = text_copy(own->figure);
        cells[line].spread = spread_text(&own->cost);
        if (own->aside && !text_equal(own->aside, usual_aside(&cards->items[line])))
            table_footnote(into, &cells[line], text_copy(own->aside), TONE_PLAIN);
    }
    for (void *at = json_object_iter(answers); at; at = json_object_iter_next(answers, at))
        cells[line++].text = text_copy(json_get_text(json_object_iter_value(at), on->id));
    table_drop_if_empty(into);
}

static void fill_table(table *into, const overview *of, const score_cards *cards, json_t *answers)
{
    cell *titles = table_add_cells(into, "", COLUMN_KEY);
    for (size_t i = 0; i < cards->count; i++, titles++) {
        titles->text = text_copy(cards->items[i].score->title);
        const char *aside = usual_aside(&cards->items[i]);
        if (aside)
            text_append(&titles->text, " (%s)", aside);
    }
    for (void *at = json_object_iter(answers); at; at = json_object_iter_next(answers, at))
        titles++->text = text_copy(json_object_iter_key(at));
    cell *units = table_add_cells(into, "", COLUMN_KEY);
    for (size_t i = 0; i < cards->count; i++)
        units[i].text = text_copy(cards->items[i].unit);
    table_drop_if_empty(into);
    /* GPUs first. */
    for (size_t turn = 0; turn < 2 * of->device_count; turn++) {
        for (const overview_device *on = of->devices; on < of->devices + of->device_count; on++) {
            if (on->hardware + (overview_is_gpu(on) ? 0 : of->device_count) == turn)
                add_device(into, of, on, cards, answers);
        }
    }
}

void standings_add_table(page *into, const overview *of)
{
    score_cards cards = score_cards_of(of);
    json_t *answers = json_object();
    for (size_t i = 0; view_at(i); i++) {
        if (view_at(i)->view->add_answers)
            view_at(i)->view->add_answers(answers, of);
    }
    size_t lines = cards.count + json_object_size(answers);
    if (lines)
        fill_table(page_add_table(into, text_copy("Findings"), lines), of, &cards, answers);
    json_decref(answers);
    score_cards_clear(&cards);
}

/* ---- The sentences ---- */

typedef struct field {
    const score_entry *entries[OVERVIEW_DEVICES];
    size_t count;
} field;

static bool is_ahead(const score_entry *one, const score_entry *other)
{
    return time_surely_less(&one->cost, &other->cost) &&
           one->cost.median * MARGIN < other->cost.median;
}

/* The hardware's entries that can be held against each other: the most that there are. */
static field field_of(const score_card *card, size_t hardware)
{
    field largest = {0};
    const score_entry *end = card->entries + card->count;
    for (const score_entry *one = card->entries; one < end; one++) {
        field found = {0};
        for (const score_entry *other = card->entries; other < end; other++) {
            if (other->device->hardware == hardware && scores_compare(card, one, other))
                found.entries[found.count++] = other;
        }
        if (found.count > largest.count)
            largest = found;
    }
    return largest;
}

/* "a, b and c" */
static char *names_of(const field *some)
{
    char *names = NULL;
    for (size_t i = 0; i < some->count; i++)
        list_append(&names, i + 1 < some->count ? ", " : " and ",
                    text_copy(some->entries[i]->device->name));
    return names;
}

static time_range medians_of(const field *some)
{
    time_range range = {0};
    for (size_t i = 0; i < some->count; i++)
        time_range_add(&range, some->entries[i]->cost.median);
    return range;
}

static field beaten_by(const score_entry *one, const field *all)
{
    field beaten = {0};
    for (size_t i = 0; i < all->count; i++) {
        if (is_ahead(one, all->entries[i]))
            beaten.entries[beaten.count++] = all->entries[i];
    }
    return beaten;
}

/* Behind are the most that any one surely beats, which need not be the one with the best median.
 * Ahead are those that surely beat all of them. */
static void split(const field *all, field *ahead, field *behind)
{
    for (size_t i = 0; i < all->count; i++) {
        field beaten = beaten_by(all->entries[i], all);
        if (beaten.count > behind->count)
            *behind = beaten;
    }
    for (size_t i = 0; i < all->count; i++) {
        bool beats_all = true;
        for (size_t j = 0; j < behind->count; j++)
            beats_all = beats_all && is_ahead(all->entries[i], behind->entries[j]);
        if (beats_all)
            ahead->entries[ahead->count++] = all->entries[i];
    }
}

/* "1.20×", or "1.20× to 2.05×" */
static char *lead_text(const field *ahead, const field *behind)
{
    time_range fast = medians_of(ahead), slow = medians_of(behind);
    char *text = ratio_text(slow.least / fast.most), *most = ratio_text(slow.most / fast.least);
    if (text_equal(text, most))
        free(most);
    else
        list_append(&text, " to ", most);
    return text;
}

/* Of a field in which none is ahead. */
static char *likeness_of(const field *all)
{
    time_range range = medians_of(all);
    bool sure = range.most <= TIED_WITHIN * range.least, apart = false;
    for (size_t i = 0; i < all->count; i++) {
        const time_summary *cost = &all->entries[i]->cost;
        sure = sure && time_has_interval(cost) && cost->ci_high <= TIED_WITHIN * cost->median;
        for (size_t j = 0; j < all->count; j++)
            apart |= time_surely_less(cost, &all->entries[j]->cost);
    }
    if (sure && apart && range.most <= MARGIN * range.least)
        return text_format("are within %.0f%% of each other", 100 * (MARGIN - 1));
    return text_copy(sure && !apart ? "are tied" : "are too close to call");
}

/* `leads` and `ties` are {the start of a sentence: its list of scores}. */
static void judge(json_t *leads, json_t *ties, const score_card *card, const field *all)
{
    field ahead = {0}, behind = {0};
    split(all, &ahead, &behind);
    char *start = names_of(&ahead), *item = text_copy(card->score->title);
    item[0] = (char)tolower((unsigned char)item[0]);
    if (behind.count) {
        list_append(&start, ahead.count > 1 ? " beat " : " beats ", names_of(&behind));
        char *lead = lead_text(&ahead, &behind);
        if (lead)
            text_append(&item, " (%s)", lead);
        free(lead);
    } else {
        list_append(&start, " ", likeness_of(all));
    }
    json_t *said = behind.count ? leads : ties;
    char *list = text_copy(json_get_text(said, start));
    list_append(&list, "; ", item);
    json_object_set_new_nocheck(said, start, json_text(list));
    free(list);
    free(start);
}

static void add_sentences(entries *into, json_t *said)
{
    const char *start;
    json_t *list;
    json_object_foreach (said, start, list)
        entries_add(into, text_copy("APIs"),
                    text_format("%s in %s.", start, json_string_value(list)), TONE_PLAIN);
    json_decref(said);
}

void standings_add_findings(entries *into, const overview *of)
{
    score_cards cards = score_cards_of(of);
    bool has_gpu = false;
    for (size_t i = 0; i < of->device_count; i++)
        has_gpu |= overview_is_gpu(&of->devices[i]);
    for (size_t hardware = 0; hardware < of->device_count; hardware++) {
        if (has_gpu && !overview_is_gpu(&of->devices[hardware]))
            continue;
        json_t *leads = json_object(), *ties = json_object();
        for (size_t i = 0; i < cards.count; i++) {
            field all = field_of(&cards.items[i], hardware);
            if (all.count > 1 && !cards.items[i].score->unranked)
                judge(leads, ties, &cards.items[i], &all);
        }
        add_sentences(into, leads);
        add_sentences(into, ties);
    }
    score_cards_clear(&cards);
}
