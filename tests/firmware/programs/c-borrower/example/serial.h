#ifndef SERIAL_H
#define SERIAL_H

#include "dlport_borrower.h"

/* The id that the host gives this link too. */
#define LINK_ID 1

/* Carries messages over the UART until a call arrives. Its note and any inline tensors last
 * until the next one. */
void next_call(DlportBorrower *borrower, bool accept_inline, DlportCall *call);

#endif
