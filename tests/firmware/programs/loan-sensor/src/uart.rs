//! The nRF51's UART, with SysTick as a timeout. The core sleeps while it waits.

use core::arch::asm;

const START_RX: usize = 0x4000_2000;
const START_TX: usize = 0x4000_2008;
const RX_READY: usize = 0x4000_2108;
const TX_READY: usize = 0x4000_211C;
const INTERRUPT_SET: usize = 0x4000_2304;
const ENABLE: usize = 0x4000_2500;
const RX_DATA: usize = 0x4000_2518;
const TX_DATA: usize = 0x4000_251C;
const TICK_CONTROL: usize = 0xE000_E010;
const TICK_RELOAD: usize = 0xE000_E014;
const TICK_VALUE: usize = 0xE000_E018;
const IRQ_ENABLE: usize = 0xE000_E100;
const IRQ_UNPEND: usize = 0xE000_E280;
const EXCEPTION_STATE: usize = 0xE000_ED04;

const UART_IRQ: u32 = 1 << 2;
const TICK_PENDING: u32 = 1 << 26;
const TICK_UNPEND: u32 = 1 << 25;
/// 20 ms at 16 MHz.
const TIMEOUT: u32 = 320_000;

fn get(register: usize) -> u32 {
    // SAFETY: this module passes only the registers above.
    unsafe { (register as *const u32).read_volatile() }
}

fn set(register: usize, value: u32) {
    // SAFETY: as in `get`, and none of them starts a transfer to memory.
    unsafe { (register as *mut u32).write_volatile(value) }
}

pub struct Uart(());

impl Uart {
    pub fn start() -> Self {
        // SAFETY: masked interrupts end a `wfi` and run no handler.
        unsafe { asm!("cpsid i") };
        set(ENABLE, 4);
        set(START_RX, 1);
        set(START_TX, 1);
        set(INTERRUPT_SET, 1 << 2);
        set(IRQ_ENABLE, UART_IRQ);
        set(TICK_RELOAD, TIMEOUT);
        set(TICK_CONTROL, 0b111);
        Self(())
    }

    pub fn write(&self, bytes: &[u8]) {
        for &byte in bytes {
            set(TX_READY, 0);
            set(TX_DATA, byte.into());
            while get(TX_READY) == 0 {}
        }
    }

    pub fn read_or_time_out(&self) -> Option<u8> {
        set(TICK_VALUE, 0);
        set(EXCEPTION_STATE, TICK_UNPEND);
        loop {
            set(IRQ_UNPEND, UART_IRQ);
            if get(RX_READY) != 0 {
                set(RX_READY, 0);
                return Some(get(RX_DATA) as u8);
            }
            if get(EXCEPTION_STATE) & TICK_PENDING != 0 {
                return None;
            }
            // SAFETY: it only waits.
            unsafe { asm!("wfi") };
        }
    }
}
