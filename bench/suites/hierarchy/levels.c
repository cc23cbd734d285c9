#include "suites/hierarchy/levels.h"
#include "base/memory.h"
curve curve_of(const results *record, const char *device, const char *op, const char *space){(void)record;(void)device;(void)op;(void)space;return (curve){0};}
uint64_t levels_next_probe(curve latency){(void)latency;return 0;}
