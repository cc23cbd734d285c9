#include "suites/hierarchy/suite.h"
const suite_view hierarchy_view = {.clock = METRIC_DEVICE, .size_is_bytes=true};
