/* A producer and a consumer that know only dlpack.h. PEER names this build's table. */
#include <dlpack/dlpack.h>

#include "row_sums.h"

#define REQUIRE(condition) \
    if (!(condition)) return __LINE__

static int16_t elements[7] = {-1, 1, 2, 3, 400, 500, 600};
static int64_t shape[2] = {3, 2};
static int64_t strides[2] = {1, 3};
static DLManagedTensorVersioned versioned;
static DLManagedTensor legacy;
static uint32_t deleted;

/* Padding keeps this pattern, so a reader that takes too many bytes sees it. */
static void scribble(void *memory, size_t size) {
    volatile unsigned char *bytes = memory;
    while (size--) bytes[size] = 0xAA;
}

/* [[1, 400], [2, 500], [3, 600]], stored transposed after one spare element. */
static void describe(volatile DLTensor *tensor, int device) {
    tensor->data = elements;
    tensor->device.device_type = (DLDeviceType)device;
    tensor->device.device_id = 0;
    tensor->ndim = 2;
    tensor->dtype.code = kDLInt;
    tensor->dtype.bits = 16;
    tensor->dtype.lanes = 1;
    tensor->shape = shape;
    tensor->strides = strides;
    tensor->byte_offset = sizeof elements[0];
}

static void delete_versioned(DLManagedTensorVersioned *self) { deleted += self == &versioned; }
static void delete_legacy(DLManagedTensor *self) { deleted += self == &legacy; }

static DLManagedTensorVersioned *produce_versioned(int device) {
    scribble(&versioned, sizeof versioned);
    versioned.version.major = DLPACK_MAJOR_VERSION;
    versioned.version.minor = DLPACK_MINOR_VERSION;
    versioned.deleter = delete_versioned;
    versioned.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
    describe(&versioned.dl_tensor, device);
    return &versioned;
}

static DLManagedTensor *produce_legacy(int device) {
    scribble(&legacy, sizeof legacy);
    legacy.deleter = delete_legacy;
    describe(&legacy.dl_tensor, device);
    return &legacy;
}

static uint32_t take_deleted(void) {
    uint32_t count = deleted;
    deleted = 0;
    return count;
}

/* Doubles each element of a dense int32 [2, 3] tensor. */
static int double_in_place(const DLTensor *tensor) {
    REQUIRE(tensor->device.device_type == kDLCPU && tensor->device.device_id == 0);
    REQUIRE(tensor->dtype.code == kDLInt && tensor->dtype.bits == 32 && tensor->dtype.lanes == 1);
    REQUIRE(tensor->ndim == 2 && tensor->shape[0] == 2 && tensor->shape[1] == 3);
    REQUIRE(tensor->strides && tensor->strides[0] == 3 && tensor->strides[1] == 1);
    int32_t *first = (int32_t *)((char *)tensor->data + tensor->byte_offset);
    for (int i = 0; i < 6; i++) first[i] *= 2;
    return 0;
}

static int consume_versioned(DLManagedTensorVersioned *managed) {
    REQUIRE(managed->version.major == DLPACK_MAJOR_VERSION);
    REQUIRE(managed->version.minor == DLPACK_MINOR_VERSION);
    REQUIRE(managed->flags == 0);
    int failed_line = double_in_place(&managed->dl_tensor);
    managed->deleter(managed);
    return failed_line;
}

static int consume_legacy(DLManagedTensor *managed) {
    int failed_line = double_in_place(&managed->dl_tensor);
    managed->deleter(managed);
    return failed_line;
}

/* Calls the example kernel as C firmware would, with `rows` outputs of room. */
static int32_t call_kernel(int32_t *sums, int32_t rows) {
    int64_t sums_shape[1] = {rows};
    DLTensor input, output;
    scribble(&input, sizeof input);
    scribble(&output, sizeof output);
    describe(&input, kDLCPU);
    describe(&output, kDLCPU);
    output.data = sums;
    output.byte_offset = 0;
    output.ndim = 1;
    output.dtype.bits = 32;
    output.shape = sums_shape;
    output.strides = NULL;
    return row_sums(&input, &output);
}

const struct {
    size_t enum_size;
    DLManagedTensorVersioned *(*produce_versioned)(int device);
    DLManagedTensor *(*produce_legacy)(int device);
    uint32_t (*take_deleted)(void);
    int (*consume_versioned)(DLManagedTensorVersioned *);
    int (*consume_legacy)(DLManagedTensor *);
    int32_t (*call_kernel)(int32_t *sums, int32_t rows);
} PEER = {sizeof(DLDeviceType), produce_versioned, produce_legacy, take_deleted,
          consume_versioned,    consume_legacy,    call_kernel};
