#include "serial.h"

#include "board.h"

void next_call(DlportBorrower *borrower, bool accept_inline, DlportCall *call) {
  do {
    uint8_t reply[DLPORT_MAX_REPLY_LEN], frame[sizeof reply + DLPORT_FRAME_OVERHEAD];
    size_t len;
    while (dlport_poll(borrower, reply, &len).code == 0 && len > 0)
      uart_write(frame, dlport_frame_encode(reply, len, frame, sizeof frame));

    const uint8_t *message = NULL;
    while (!message) dlport_frame_push(uart_read(), &message, &len);
    dlport_receive(borrower, message, len, accept_inline, call);
  } while (!call->id);
}
