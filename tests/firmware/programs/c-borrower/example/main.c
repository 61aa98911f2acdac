/* A borrower in C: tensors in shared RAM, messages over the UART. */
#include "board.h"
#include "convolve.h"
#include "serial.h"

enum { UNKNOWN_OPERATION = -1, BAD_ARGUMENTS = -2 };

static bool asks_for(const DlportCall *call, const char *operation) {
  size_t i = 0;
  while (i < call->note_len && operation[i] && operation[i] == (char)call->note[i]) i++;
  return i == call->note_len && !operation[i];
}

static void serve(DlportBorrower *borrower, const DlportCall *call) {
  /* As an accelerator that hangs would: one row is written, and no reply ever comes. */
  if (asks_for(call, "stall") && convolve(call, 1)) return;

  DlportStatus status = {UNKNOWN_OPERATION, 0};
  if (asks_for(call, "convolve")) status.code = convolve(call, INT64_MAX) ? 0 : BAD_ARGUMENTS;
  dlport_reply(borrower, call->id, status);
  for (size_t i = 0; i < call->tensor_count; i++) {
    DLManagedTensorVersioned *managed = call->tensors[i].managed;
    managed->deleter(managed);
  }
}

void firmware_main(void) {
  DlportBorrower *borrower = dlport_start(LINK_ID, ++BOOT_COUNT, DLPORT_MAX_FRAMED_LEN);
  if (!borrower || dlport_add_region(borrower, 0, REGION, REGION_LEN, dlport_coherent()).code) return;

  for (;;) {
    DlportCall call;
    next_call(borrower, false, &call);
    serve(borrower, &call);
  }
}
