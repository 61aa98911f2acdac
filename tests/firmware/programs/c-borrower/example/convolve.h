#ifndef CONVOLVE_H
#define CONVOLVE_H

#include "dlport_borrower.h"

/* An int8 convolution with stride 1 and no padding, on tensors of any strides. The call has an image
 * [H, W, C], kernels [K, KH, KW, C], an int32 bias [K] and an output [H - KH + 1, W - KW + 1, K].
 * It writes at most `row_limit` rows, or nothing and gives false if the tensors do not suit. */
bool convolve(const DlportCall *call, int64_t row_limit);

#endif
