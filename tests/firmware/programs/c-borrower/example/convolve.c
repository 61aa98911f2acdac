#include "convolve.h"

/* The library has checked that each tensor is in bounds. What it should hold is ours to check. */
static bool is_int(const DlportTensor *tensor, int bits, int rank) {
  const DLTensor *t = &tensor->managed->dl_tensor;
  return t->dtype.code == kDLInt && t->dtype.bits == bits && t->dtype.lanes == 1 && t->ndim == rank &&
         ((uintptr_t)t->data + t->byte_offset) % (bits / 8) == 0 && (bits > 8 || tensor->is_quantised);
}

static void *first(const DLTensor *t) { return (char *)t->data + t->byte_offset; }

/* How many elements lie before [a, b, c], with these three strides. */
static ptrdiff_t at(const int64_t *strides, int64_t a, int64_t b, int64_t c) {
  return (ptrdiff_t)(a * strides[0] + b * strides[1] + c * strides[2]);
}

static int32_t window_sum(const DlportTensor *image, const DlportTensor *kernels, int y, int x, int k) {
  const DLTensor *in = &image->managed->dl_tensor, *w = &kernels->managed->dl_tensor;
  const int8_t *pixels = first(in), *weights = (const int8_t *)first(w) + k * w->strides[0];
  int32_t sum = 0;
  for (int dy = 0; dy < w->shape[1]; dy++)
    for (int dx = 0; dx < w->shape[2]; dx++)
      for (int c = 0; c < w->shape[3]; c++)
        sum += (pixels[at(in->strides, y + dy, x + dx, c)] - image->zero_point) *
               (weights[at(w->strides + 1, dy, dx, c)] - kernels->zero_point);
  return sum;
}

static int8_t quantise(float scaled, int32_t zero_point) {
  float rounded = scaled + (scaled < 0 ? -0.5f : 0.5f);
  int64_t value = zero_point + (int64_t)(rounded < -1e9f ? -1000000000 : rounded < 1e9f ? (int32_t)rounded : 1000000000);
  return (int8_t)(value < -128 ? -128 : value > 127 ? 127 : value);
}

bool convolve(const DlportCall *call, int64_t row_limit) {
  const DlportTensor *image = &call->tensors[0], *kernels = image + 1, *bias = image + 2, *output = image + 3;
  if (call->tensor_count != 4 || !is_int(image, 8, 3) || !is_int(kernels, 8, 4) || !is_int(bias, 32, 1) ||
      !is_int(output, 8, 3) || output->managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY)
    return false;
  const DLTensor *in = &image->managed->dl_tensor, *w = &kernels->managed->dl_tensor;
  const DLTensor *b = &bias->managed->dl_tensor, *out = &output->managed->dl_tensor;
  if (in->shape[0] != out->shape[0] + w->shape[1] - 1 || in->shape[1] != out->shape[1] + w->shape[2] - 1 ||
      in->shape[2] != w->shape[3] || out->shape[2] != w->shape[0] || b->shape[0] != w->shape[0])
    return false;

  float multiplier = image->scale * kernels->scale / output->scale;
  for (int y = 0; y < out->shape[0] && y < row_limit; y++)
    for (int x = 0; x < out->shape[1]; x++)
      for (int k = 0; k < out->shape[2]; k++) {
        int32_t sum = ((const int32_t *)first(b))[k * b->strides[0]] + window_sum(image, kernels, y, x, k);
        ((int8_t *)first(out))[at(out->strides, y, x, k)] = quantise((float)sum * multiplier, output->zero_point);
      }
  return true;
}
