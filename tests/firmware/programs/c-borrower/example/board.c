/* Start-up and the UART. The emulator loads data and clears RAM as the ELF file says. */
#include "board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define UART_DATA REGISTER(0x40004000)
#define UART_STATE REGISTER(0x40004004)
#define UART_CONTROL REGISTER(0x40004008)
#define UART_INTERRUPT_CLEAR REGISTER(0x4000400C)
#define UART_DIVIDER REGISTER(0x40004010)
#define IRQ_ENABLE REGISTER(0xE000E100)
#define IRQ_UNPEND REGISTER(0xE000E280)
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)

enum { TX = 1, RX = 2, RX_INTERRUPT = 8, RX_IRQ = 1 };

uint8_t uart_read(void) {
  for (;;) {
    UART_INTERRUPT_CLEAR = RX;
    IRQ_UNPEND = RX_IRQ;
    if (UART_STATE & RX) return (uint8_t)UART_DATA;
    __asm__ volatile("wfi");
  }
}

void uart_write(const uint8_t *bytes, size_t len) {
  for (size_t i = 0; i < len; i++) {
    while (UART_STATE & TX) continue;
    UART_DATA = bytes[i];
  }
}

/* Semihosting's exit, with "run-time error" as its reason. */
static void fail(void) {
  __asm__ volatile("movs r0, #0x18; ldr r1, =0x20023; bkpt 0xAB" ::: "r0", "r1");
}

void reset(void) {
  COPROCESSOR_ACCESS |= 0xFu << 20;
  /* A masked interrupt ends a `wfi` and runs no handler. */
  __asm__ volatile("dsb; isb; cpsid i");
  UART_DIVIDER = 16;
  UART_CONTROL = TX | RX | RX_INTERRUPT;
  /* QEMU looks for input only after a read. At worst this drops a frame's leading zero. */
  (void)UART_DATA;
  IRQ_ENABLE = RX_IRQ;
  firmware_main();
  fail();
}

__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {reset, fail, fail};
