#include "report/html/splits.h"

#include "base/text.h"
#include "report/figures.h"
#include "report/html/markup.h"
#include "report/naming.h"
#include "report/view.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of the row's parts together; not a positive number unless it has them all. */
static double whole_of(const result_row *row, const listed_view *listed)
{
    if (!listed->view->split || !text_equal(row->suite, listed->suite) ||
        !row_time(row, METRIC_HOST))
        return NAN;
    double sum = 0;
    const char *parts = listed->view->split->parts;
    for (char name[64]; text_next_word(&parts, name, sizeof name);)
        sum += fabs(metric_beside(row, name, 1));
    return isnormal(sum) ? sum : NAN;
}

/* The first row of each case. */
static row_index cases_of(const overview *of, const listed_view *listed)
{
    row_index cases = {0};
    for (size_t i = 0; i < of->rows.count; i++) {
        if (whole_of(of->rows.rows[i], listed) > 0)
            row_index_add(&cases, text_copy(of->rows.rows[i]->case_name), of->rows.rows[i]);
    }
    return cases;
}

static void put_bar(const overview *of, const overview_device *on, const result_row *row,
                    const listed_view *listed, FILE *out)
{
    char *time = overview_time_text(of, time_figure(&row->host_us, of->options->stat));
    list_append(&time, " ", spread_text(&row->host_us));
    fputs("<li>", out);
    markup_element("span", NULL, on->name, out);
    fputc(' ', out);
    markup_element("span", NULL, time, out);
    fprintf(out, "<div class=\"bar\" style=\"color: var(--hue-%d)\">", on->hue);
    const char *parts = listed->view->split->parts;
    char name[64];
    for (int i = 0; text_next_word(&parts, name, sizeof name); i++) {
        double percent = 100 * (fabs(metric_beside(row, name, 1)) / whole_of(row, listed));
        fprintf(out, "<i class=\"part-%d\" style=\"width: %.1f%%\" title=\"%.0f%%\"></i>", i,
                percent, percent);
    }
    fputs("</div></li>\n", out);
    free(time);
}

static void put_case(const overview *of, const result_row *first, const listed_view *listed,
                     FILE *out)
{
    char *title = NULL;
    for (void *at = json_object_iter(first->params); at;
         at = json_object_iter_next(first->params, at)) {
        if (!text_has_word(listed->view->unstated, json_object_iter_key(at)))
            list_append(&title, ", ", setting_text(first, json_object_iter_key(at)));
    }
    fputs("<article class=\"card\">", out);
    markup_element("h3", NULL, title, out);
    fputs("<ul>\n", out);
    for (const overview_device *on = of->devices; on < of->devices + of->device_count; on++) {
        const result_row *row = row_index_find(&of->rows, row_key(on->id, first->case_name));
        if (row && whole_of(row, listed) > 0)
            put_bar(of, on, row, listed, out);
    }
    fputs("</ul></article>\n", out);
    free(title);
}

static void put_key(const view_split *split, FILE *out)
{
    fprintf(out, "<p class=\"faint\">%s Each bar is the whole time:", split->text);
    const char *parts = split->parts;
    char name[64];
    for (int i = 0; text_next_word(&parts, name, sizeof name); i++) {
        for (char *at = name; (at = strchr(at, '_'));)
            *at = ' ';
        fprintf(out, "%s <i class=\"part-%d\"></i>%s", i ? "," : "", i, name);
    }
    fputs(".</p>\n", out);
}

void splits_put_links(const overview *of, FILE *out)
{
    for (size_t i = 0; view_at(i); i++) {
        row_index cases = cases_of(of, view_at(i));
        if (cases.count)
            fprintf(out, "<a href=\"#%s-split\">%s</a> ", view_at(i)->suite,
                    view_at(i)->view->split->title);
        row_index_clear(&cases);
    }
}

static void put_split(const overview *of, const row_index *cases, const listed_view *listed,
                      FILE *out)
{
    fprintf(out, "<section id=\"%s-split\" class=\"split\">\n<h2>%s</h2>\n", listed->suite,
            listed->view->split->title);
    put_key(listed->view->split, out);
    fputs("<div class=\"cases\">", out);
    for (size_t i = 0; i < cases->count; i++)
        put_case(of, cases->rows[i], listed, out);
    fputs("</div>\n</section>\n", out);
}

void splits_put(const overview *of, FILE *out)
{
    for (size_t i = 0; view_at(i); i++) {
        row_index cases = cases_of(of, view_at(i));
        if (cases.count)
            put_split(of, &cases, view_at(i), out);
        row_index_clear(&cases);
    }
}
