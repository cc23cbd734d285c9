#include "report/view.h"

const suite_view view_alloc = {.size_is_bytes = true};
