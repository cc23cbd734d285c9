/* The short race that picks among a problem's recipes. */
#ifndef GPURUN_OPS_TRIAL_H
#define GPURUN_OPS_TRIAL_H

#include "ops/op.h"

/* The fastest that runs; NULL with the first one's fault if none does. */
const recipe *trial_choose(device *dev, const op_request *request, const recipe_list *recipes,
                           fault *why);

#endif
