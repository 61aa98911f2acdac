/* Checks the library from C, as the `loans` suite directs by the first letter of each note. */
#include "board.h"
#include "serial.h"

enum { NULL_DATA = 17, TOO_LONG = 112, UNKNOWN_REGION = 114, REGION_IN_USE = 116, SHARED_LINE = 120, CACHE_FAILED = 122, NOT_LIVE = 123 };

static int failed_line;
#define CHECK(condition) (void)((condition) || failed_line || (failed_line = __LINE__))

typedef struct {
  size_t cleaned, invalidated;
  int32_t failure;
} Upkeep;

static Upkeep upkeep;
static DLManagedTensorVersioned *held[DLPORT_MAX_HELD];
static size_t held_count;
static bool accept_inline;

static int32_t clean(void *context, void *start, size_t len) {
  CHECK(start == REGION + 256);
  ((Upkeep *)context)->cleaned += len;
  return 0;
}

static int32_t invalidate(void *context, void *start, size_t len) {
  CHECK(start == REGION || start == REGION + 256);
  ((Upkeep *)context)->invalidated += len;
  return ((Upkeep *)context)->failure;
}

static DlportBorrower *start(void) {
  CHECK(!dlport_start(LINK_ID, 0, DLPORT_MAX_FRAMED_LEN));
  DlportBorrower *borrower = dlport_start(LINK_ID, 1, DLPORT_MAX_FRAMED_LEN);
  CHECK(!dlport_start(LINK_ID, 2, DLPORT_MAX_FRAMED_LEN) && !dlport_is_connected(borrower));

  DlportCache cache = {32, clean, invalidate, &upkeep}, unfinished = {32, clean, NULL, NULL};
  CHECK(dlport_add_region(borrower, 0, NULL, REGION_LEN, cache).code == NULL_DATA);
  CHECK(dlport_add_region(borrower, 0, REGION, REGION_LEN, unfinished).code == CACHE_FAILED);
  DlportStatus status = dlport_add_region(borrower, 0, REGION + 8, 64, cache);
  CHECK(status.code == SHARED_LINE && status.value == 32);
  CHECK(dlport_add_region(borrower, 0, REGION, REGION_LEN, cache).code == 0);

  uint8_t frame[4], room[DLPORT_FRAME_OVERHEAD];
  CHECK(dlport_frame_encode((const uint8_t *)"long", 4, frame, sizeof frame) == 0);

  DlportCall call;
  CHECK(dlport_receive(borrower, NULL, 0, false, &call).code != 0 && call.id == 0);
  CHECK(dlport_frame_encode(NULL, 0, NULL, 0) == 0 && dlport_frame_encode(NULL, 0, room, sizeof room) > 0);
  return borrower;
}

static int64_t check_inline(const DlportTensor *tensor) {
  const DLTensor *t = &tensor->managed->dl_tensor;
  const int32_t *values = (const int32_t *)((char *)t->data + t->byte_offset);
  CHECK(tensor->managed->flags == DLPACK_FLAG_BITMASK_READ_ONLY && t->device.device_type == kDLCPU);
  CHECK(tensor->is_inline && tensor->is_quantised && tensor->scale == 0.25f && tensor->zero_point == -9);
  CHECK(t->ndim == 1 && t->shape[0] == 3 && values[0] == 1 && values[1] == -2 && values[2] == 3);
  tensor->managed->deleter(tensor->managed);
  return INT64_C(1) << 40;
}

static int64_t serve(DlportBorrower *borrower, const DlportCall *call) {
  switch (call->note[0]) {
    case 'a':
      CHECK(dlport_set_reply_note(borrower, call->id, NULL, 0).code == 0);
      accept_inline = true;
      break;
    case 'i':
      CHECK(dlport_set_reply_note(borrower, call->id, call->note, DLPORT_MAX_REPLY_NOTE_LEN + 1).code == TOO_LONG);
      CHECK(dlport_set_reply_note(borrower, call->id, call->note, 3).code == 0);
      return check_inline(&call->tensors[0]);
    case 'h':
      for (size_t i = 0; i < call->tensor_count; i++) {
        CHECK(!call->tensors[i].is_inline && !call->tensors[i].is_quantised);
        held[held_count++] = call->tensors[i].managed;
      }
      break;
    case 'c':
      CHECK(dlport_remove_region(borrower, 0).code == REGION_IN_USE);
      /* A line for each of 18 inputs, and one output. */
      CHECK(upkeep.invalidated == 18 * 32 + 256 && upkeep.cleaned == 0);
      return (int64_t)held_count;
    case 'r':
      while (held_count > 0) held_count--, held[held_count]->deleter(held[held_count]);
      break;
    case 'b':
      CHECK(upkeep.cleaned == 256);
      upkeep.failure = 77;
      break;
    case 'u':
      CHECK(dlport_remove_region(borrower, 0).code == 0);
      CHECK(dlport_remove_region(borrower, 0).code == UNKNOWN_REGION);
      break;
  }
  return 0;
}

void firmware_main(void) {
  DlportBorrower *borrower = start();
  for (uint32_t last_id = 0;;) {
    DlportCall call;
    next_call(borrower, accept_inline, &call);
    DlportStatus status = {-1, 0};
    CHECK(dlport_is_connected(borrower) && dlport_reply(borrower, last_id, status).code == NOT_LIVE);
    status.value = serve(borrower, &call);
    status.code = -failed_line;
    dlport_reply(borrower, last_id = call.id, status);
  }
}
