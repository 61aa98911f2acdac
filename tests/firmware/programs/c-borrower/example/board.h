/* Arm's MPS2 AN386, a Cortex-M4 board. */
#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>
#include <stdint.h>

/* In the 16 MiB of RAM that the host maps too, and that a reset keeps. */
#define BOOT_COUNT (*(volatile uint64_t *)0x21000000)
#define REGION ((uint8_t *)0x21001000)
#define REGION_LEN 0xFFF000

uint8_t uart_read(void);
void uart_write(const uint8_t *bytes, size_t len);

/* What the board runs. Returning ends the emulator with a failure. */
void firmware_main(void);

#endif
