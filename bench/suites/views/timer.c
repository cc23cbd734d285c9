#include "report/view.h"

static const view_column timer_columns[] = {
    {"host clock", .what = SHOW_HOST_TIME},
    {"device clock", .what = SHOW_DEVICE_TIME},
    {0},
};

const suite_view view_timer = {
    .columns = timer_columns,
    .size_is_bytes = true,
};
