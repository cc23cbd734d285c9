/* Sorts a search's candidates by their outputs as they come, where no file gives the answer, so
 * that it does not pursue those that are fast because they are wrong. Only candidates with equal
 * inputs, types and lengths are compared. */
#ifndef GPURUN_SUITES_KERNEL_ANSWERS_H
#define GPURUN_SUITES_KERNEL_ANSWERS_H

#include "runner/run.h"
#include "suites/kernel/launch.h"

typedef struct answer answer;

/* Zeroed but for the first two, it is empty. */
typedef struct answer_book {
    run *session;
    target *on;
    answer **answers;
    size_t count;
    json_t *by_digest, *lots;
} answer_book;

/* Counts the vote of an ok row, and records it there. `copies` is the folder in which its worker
 * left the outputs, or NULL for a row that has voted in an earlier run. NULL if the case has no
 * output to compare. */
const answer *answers_add(answer_book *book, const plan_case *item, result_row *row,
                          const char *copies);
/* Whether no other has more votes so far, and whether it has over half. NULL has both. */
bool answer_leads(const answer *given);
bool answer_has_majority(const answer *given);
/* Whether several gave another answer, and this one's lead over it may be the sample's chance. */
bool answer_has_rival(const answer_book *book, const answer *given);
/* Whether a leading answer has one. */
bool answers_are_contested(const answer_book *book);
/* How it differs from another. */
const char *answer_difference(const answer_book *book, const answer *given);
void answers_clear(answer_book *book);

#endif
