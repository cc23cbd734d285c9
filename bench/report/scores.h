/* Headline figures: for one of a view's scores, each device's best row. */
#ifndef GPURUN_REPORT_SCORES_H
#define GPURUN_REPORT_SCORES_H

#include "report/view.h"

typedef struct score_entry {
    const overview_device *device;
    const result_row *row;
    report_metric clock;
    time_summary cost; /* the time for one of what the score counts, so less is always better */
    double speed;      /* 1 over that, by the report's statistic */
    char *figure;      /* in the card's unit */
    char *aside;       /* what sets the row apart from any other that took part; or NULL */
} score_entry;

typedef struct score_card {
    const view_score *score;
    score_entry entries[OVERVIEW_DEVICES]; /* in the order of the devices */
    size_t count;
    char *unit;
} score_card;

/* Those that any device has, in the views' order. */
typedef struct score_cards {
    score_card *items;
    size_t count;
} score_cards;

score_cards score_cards_of(const overview *of);
void score_cards_clear(score_cards *old);
/* NULL if the device has none. */
const score_entry *score_entry_of(const score_card *in, const overview_device *device);
/* Whether the two did the same work, measured in the same way. */
bool scores_compare(const score_card *in, const score_entry *first, const score_entry *second);

#endif
