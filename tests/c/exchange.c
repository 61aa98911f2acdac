/* Exchanges tensors with peer.rs. Everything is on the heap, so valgrind sees each leak, second
 * free and stray read. */
#include <assert.h>
#include <dlpack/dlpack.h>
#include <stdlib.h>
#include <string.h>

DLManagedTensorVersioned *rust_ramp_versioned(void);
DLManagedTensor *rust_ramp_legacy(void);
int32_t rust_digits_versioned(DLManagedTensorVersioned *tensor, int32_t *out);
int32_t rust_digits_legacy(DLManagedTensor *tensor, int32_t *out);
int32_t rust_copy(const DLTensor *to, const DLTensor *from);
int32_t rust_lend_reversed(void (*borrower)(const DLTensor *));

enum { NULL_TENSOR = 1, BAD_VERSION = 2, NEGATIVE_EXTENT = 11 };

static int deleted, borrowed;

static void *on_heap(const void *value, size_t size) { return memcpy(malloc(size), value, size); }

/* The transpose of [[1, 2, 3], [4, 5, 6]], after a gap that is never initialised. */
static DLTensor transposed(void) {
  int32_t *data = malloc(7 * sizeof *data);
  for (int i = 1; i <= 6; i++) data[i] = i;
  return (DLTensor){
      .data = data,
      .device = {kDLCPU, 0},
      .ndim = 2,
      .dtype = {kDLInt, 32, 1},
      .shape = on_heap((int64_t[]){3, 2}, 2 * sizeof(int64_t)),
      .strides = on_heap((int64_t[]){1, 3}, 2 * sizeof(int64_t)),
      .byte_offset = sizeof *data,
  };
}

static void release(const DLTensor *tensor) {
  free(tensor->data);
  free(tensor->shape);
  free(tensor->strides);
  deleted++;
}

static void delete_versioned(DLManagedTensorVersioned *self) {
  release(&self->dl_tensor);
  free(self);
}

static void delete_legacy(DLManagedTensor *self) {
  release(&self->dl_tensor);
  free(self);
}

static void delete_header(DLManagedTensorVersioned *self) {
  free(self);
  deleted++;
}

static DLManagedTensorVersioned *versioned(void) {
  DLManagedTensorVersioned tensor = {
      {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION}, NULL, delete_versioned, 0, transposed()};
  return on_heap(&tensor, sizeof tensor);
}

static DLManagedTensor *legacy(void) {
  DLManagedTensor tensor = {transposed(), NULL, delete_legacy};
  return on_heap(&tensor, sizeof tensor);
}

/* The elements of a 2 by 3 tensor from Rust, as the digits of a number. */
static int32_t digits(const DLTensor *tensor) {
  assert(tensor->device.device_type == kDLCPU && tensor->device.device_id == 0);
  assert(tensor->dtype.code == kDLInt && tensor->dtype.bits == 32 && tensor->dtype.lanes == 1);
  assert(tensor->ndim == 2 && tensor->shape[0] == 2 && tensor->shape[1] == 3);
  assert(tensor->byte_offset == 0);
  const int32_t *first = tensor->data;
  int32_t number = 0;
  for (int i = 0; i < 6; i++)
    number = number * 10 + first[i / 3 * tensor->strides[0] + i % 3 * tensor->strides[1]];
  return number;
}

static void rust_to_c(void) {
  DLManagedTensorVersioned *new = rust_ramp_versioned();
  assert(new->version.major == DLPACK_MAJOR_VERSION && new->version.minor == DLPACK_MINOR_VERSION);
  assert(new->flags == 0 && digits(&new->dl_tensor) == 123456);
  new->deleter(new);

  DLManagedTensor *old = rust_ramp_legacy();
  assert(digits(&old->dl_tensor) == 123456);
  old->deleter(old);
}

static void c_to_rust(void) {
  int32_t first = 0, second = 0;
  deleted = 0;
  assert(rust_digits_versioned(versioned(), &first) == 0 && first == 142536 && deleted == 1);
  assert(rust_digits_legacy(legacy(), &second) == 0 && second == 142536 && deleted == 2);
}

static void refusals(void) {
  int32_t unused = 0;
  deleted = 0;
  assert(rust_digits_versioned(NULL, &unused) == NULL_TENSOR);

  DLManagedTensorVersioned *new = versioned();
  new->dl_tensor.shape[1] = -2;
  assert(rust_digits_versioned(new, &unused) == NEGATIVE_EXTENT && deleted == 1);

  DLManagedTensor *old = legacy();
  old->dl_tensor.shape[0] = -3;
  assert(rust_digits_legacy(old, &unused) == NEGATIVE_EXTENT && deleted == 2);

  /* Another major version, whose struct ends after the deleter. */
  DLManagedTensorVersioned future = {.version = {2, 0}, .deleter = delete_header};
  void *header = on_heap(&future, offsetof(DLManagedTensorVersioned, flags));
  assert(rust_digits_versioned(header, &unused) == BAD_VERSION && deleted == 3);
}

static void borrow(const DLTensor *tensor) { borrowed = digits(tensor); }

static void loans(void) {
  assert(rust_lend_reversed(borrow) == 0 && borrowed == 321654);

  int32_t copy[6];
  DLTensor from = transposed(), to = from;
  to.data = copy, to.strides = NULL, to.byte_offset = 0;
  memset(copy, 0, sizeof copy);
  assert(rust_copy(&to, &from) == 0);
  assert(memcmp(copy, (int32_t[]){1, 4, 2, 5, 3, 6}, sizeof copy) == 0);
  release(&from);
}

int main(void) {
  rust_to_c();
  c_to_rust();
  refusals();
  loans();
  return 0;
}
