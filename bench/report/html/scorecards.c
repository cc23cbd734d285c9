#include "report/html/scorecards.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/grid.h"
#include "report/html/markup.h"
#include "report/naming.h"
#include "report/scores.h"

#include <math.h>

static char *against_library(const overview *of, const result_row *row)
{
    row_index peers = {0};
    row_index_add(&peers, row_key(row->device, row->case_name), row);
    for (size_t i = 0; i < of->rows.count; i++) {
        const result_row *peer = of->rows.rows[i];
        if (text_equal(peer->suite, row->suite) &&
            devices_are_of_one_file(row->device, peer->device))
            row_index_add(&peers, row_key(peer->device, peer->case_name), peer);
    }
    grid arranged = grid_arrange(of->record, of->options, &of->rows, peers);
    char *text =
        ratio_text(grid_figure_of(&arranged, &(view_column){.what = SHOW_OVER_LIBRARY}, row).value);
    if (text) {
        const char *name = json_get_text(grid_library(&arranged, row)->chosen, "library");
        text_append(&text, " %s", name ? name : "the library");
    }
    grid_clear(&arranged);
    row_index_clear(&peers);
    return text;
}

/* Its length is the speed, for a time too. */
static void put_bar(const score_entry *shown, const char *unit, double fastest, const char *aside,
                    FILE *out)
{
    char *spread = spread_text(&shown->cost), *value = text_copy(shown->figure);
    list_append(&value, " ", text_copy(unit));
    fputs("<li>", out);
    markup_element("span", NULL, shown->device->name, out);
    fputs(" <span>", out);
    markup_element("b", NULL, value, out);
    fputc(' ', out);
    markup_element("span", "spread", spread, out);
    fprintf(out, "</span><div class=\"bar\"><i style=\"width: %.0f%%; background: var(--hue-%d)\">",
            100 * (shown->speed / fastest), shown->device->hue);
    fputs("</i></div>", out);
    markup_element("small", NULL, aside, out);
    fputs("</li>\n", out);
    free(spread);
    free(value);
}

static void put_card(const overview *of, const score_card *card, FILE *out)
{
    char *asides[OVERVIEW_DEVICES] = {0};
    bool alike = true;
    double fastest = 0;
    for (size_t i = 0; i < card->count; i++) {
        const score_entry *each = &card->entries[i];
        asides[i] = text_copy(each->aside);
        if (card->score->of_largest)
            list_append(&asides[i], "; ", against_library(of, each->row));
        alike = alike && text_equal(asides[0], asides[i]);
        fastest = fmax(fastest, each->speed);
    }
    char *subtitle = text_copy(card->score->of_largest ? "largest case" : "best case");
    list_append(&subtitle, ": ", alike ? text_copy(asides[0]) : NULL);
    if (card->count > 1)
        text_append(&subtitle, "; a longer bar is faster");
    fputs("<article class=\"card\">", out);
    markup_element("h3", NULL, card->score->title, out);
    markup_element("p", "faint", subtitle, out);
    fputs("<ul>\n", out);
    for (size_t i = 0; i < card->count; i++) {
        put_bar(&card->entries[i], card->unit, fastest, alike ? NULL : asides[i], out);
        free(asides[i]);
    }
    fputs("</ul></article>\n", out);
    free(subtitle);
}

void scorecards_put(const overview *of, FILE *out)
{
    score_cards cards = score_cards_of(of);
    fputs("<div class=\"scorecards\">", out);
    for (size_t i = 0; i < cards.count; i++)
        put_card(of, &cards.items[i], out);
    fputs("</div>\n", out);
    score_cards_clear(&cards);
}
