#ifndef GPURUN_SUITES_VIEWS_LIST_H
#define GPURUN_SUITES_VIEWS_LIST_H

/* Tells the reports of every suite's view. Call it once, before any of them. */
void suites_register_views(void);

#endif
