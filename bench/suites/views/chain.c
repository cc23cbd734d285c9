#include "report/view.h"

static const view_column chain_columns[] = {
    {"complete/chain", .what = SHOW_TIME, .per = "chains"},
    {"submit/chain", .what = SHOW_SUBMIT_TIME, .per = "chains"},
    {"complete/op", .what = SHOW_TIME_PER_OP},
    {"submit/op", .what = SHOW_SUBMIT_TIME_PER_OP},
    {0},
};

const suite_view view_chain = {
    .columns = chain_columns,
    .caption =
        "Submit is the host's time until the calls return; complete ends when the work is done.",
};
