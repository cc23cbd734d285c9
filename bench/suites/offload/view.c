#include "report/view.h"
#include "suites/offload/findings.h"
#include "suites/offload/model.h"

static const view_column offload_columns[] = {
    {"time", .what = SHOW_TIME},
    {"winner", .what = SHOW_CHOSEN},
    {"dominant", .what = SHOW_CHOSEN},
    {0},
};

const suite_view offload_view = {
    .columns = offload_columns,
    .has_own_winners = true,
    .order = 70,
    .annotate = models_fit,
    .add_findings = offload_add_findings,
    .add_answers = offload_add_answers,
    .add_tables = offload_add_tables,
    .add_plots = offload_add_plots,
};
