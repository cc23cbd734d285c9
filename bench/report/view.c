#include "report/view.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/figures.h"

#include <limits.h>
#include <string.h>

static listed_view *views;
static size_t view_count;

static int rank_of(const suite_view *view)
{
    return view->order ? view->order : INT_MAX;
}

void view_register(const char *suite, const suite_view *view)
{
    if (!view)
        return;
    listed_view *at = ARRAY_PUSH(views, view_count);
    for (; at > views && rank_of(at[-1].view) > rank_of(view); at--)
        *at = at[-1];
    *at = (listed_view){suite, view};
}

const listed_view *view_at(size_t index)
{
    return index < view_count ? &views[index] : NULL;
}

const suite_view *view_of(const char *suite)
{
    static const suite_view generic;
    for (size_t i = 0; i < view_count; i++) {
        if (text_equal(views[i].suite, suite))
            return views[i].view;
    }
    return &generic;
}

bool row_is_stand_in(const result_row *row, const json_t *device)
{
    return view_of(row->suite)->on_cpu && json_text_is(device, "kind", "cpu");
}

double quantity_amount(quantity what, const result_row *row)
{
    if (what == SHOW_TIME_PER_OP || what == SHOW_SUBMIT_TIME_PER_OP)
        return row->work.ops;
    return what == SHOW_COMPUTE ? row->work.flops : what == SHOW_BANDWIDTH ? row->work.bytes : 1;
}

const char *quantity_rate_unit(quantity what)
{
    return what == SHOW_COMPUTE ? "GFLOP/s" : what == SHOW_BANDWIDTH ? "GB/s" : NULL;
}

const char *row_rate_unit(quantity what, const result_row *row)
{
    const char *type = json_get_text(row->params, "type");
    const char *element = type && strchr(type, '_') ? strchr(type, '_') + 1 : type;
    return what == SHOW_COMPUTE && element && *element == 'i' ? "GOP/s" : quantity_rate_unit(what);
}

bool view_shows(const suite_view *view, const view_column *shown, const result_row *row)
{
    return !shown->table || json_text_is(row->params, view->tables_by, shown->table);
}

const view_column *view_lead_column(const suite_view *view, const result_row *row)
{
    static const view_column usual[] = {
        {"time", .what = SHOW_TIME},
        {"GFLOP/s", .what = SHOW_COMPUTE},
        {"GB/s", .what = SHOW_BANDWIDTH},
        {0},
    };
    const view_column *listed = view->columns ? view->columns : usual;
    /* The last stands in if the table has none of its own. */
    while (listed[1].title && !view_shows(view, listed, row))
        listed++;
    return listed;
}

report_metric view_clock(const suite_view *view, const report_options *options)
{
    return options->metric ? options->metric : view->clock ? view->clock : METRIC_HOST;
}

report_metric row_clock(const result_row *row, const report_options *options)
{
    report_metric clock = view_clock(view_of(row->suite), options);
    return row_time(row, clock) || !row_time(row, other_clock(clock)) ? clock : other_clock(clock);
}
