//! A Cortex-M0 lender that sends sensor frames inline over its UART.
//!
//! It fills one buffer while the other is in flight, and keeps each until its frame is answered.

#![no_std]
#![no_main]

mod signal;
mod uart;

use core::num::NonZeroU64;

use dlport::loan::{Carved, Coherent, Lender, Message, Quantisation, Status, Ticket, frame};
use dlport::{Error, ErrorKind, View};
use signal::{AXES, FRAMES, SAMPLES, SCALE};
use uart::Uart;

const LINK: u32 = 1;
const MESSAGE_LEN: usize = 192;

type Link = Lender<Coherent, Carved, 2, 1, 0, 0>;

/// A frame that the host has not yet confirmed.
struct Buffer {
    number: u16,
    samples: [i16; SAMPLES * AXES],
    ticket: Option<Ticket>,
}

impl Buffer {
    fn sample(number: u16) -> Option<Self> {
        (number < FRAMES).then(|| Self {
            number,
            samples: signal::frame(number),
            ticket: None,
        })
    }

    /// Sends the frame unless it is in flight, and says whether it has been confirmed.
    fn advance(&mut self, lender: &mut Link, uart: &Uart) -> Result<bool, Error> {
        if let Some(ticket) = self.ticket {
            match lender.take(ticket)?.map(|returned| returned.status()) {
                None => return Ok(false),
                Some(Status::OK) => return Ok(true),
                Some(status) => assert_eq!(status, ErrorKind::CallLost.into()),
            }
        }
        let mut out = [0; MESSAGE_LEN];
        let mut draft = lender.call(&mut out, &self.number.to_le_bytes())?;
        let samples = View::from_slice(&self.samples, &[SAMPLES, AXES])?;
        draft.inline(&samples, Some(Quantisation::new(SCALE, 0)))?;
        let (ticket, message) = draft.finish();
        self.ticket = Some(ticket);
        send(uart, message)?;
        Ok(false)
    }
}

fn send(uart: &Uart, message: &[u8]) -> Result<(), Error> {
    let mut line = [0; frame::max_encoded_len(MESSAGE_LEN)];
    uart.write(frame::encode(message, &mut line)?);
    Ok(())
}

board::entry!(main);

fn main() {
    run().expect("only the link is faulty");
}

fn run() -> Result<(), Error> {
    let uart = Uart::start();
    // Both ends start together, so there is no earlier epoch to exceed.
    let mut lender = Link::new(LINK, NonZeroU64::MIN);
    let mut decoder = frame::Decoder::<{ Message::MAX_LEN }>::new();
    let mut buffers = [0, 1].map(Buffer::sample);

    while buffers.iter().any(Option::is_some) {
        while let Some(message) = lender.poll() {
            send(&uart, &message)?;
        }
        match uart.read_or_time_out().map(|byte| decoder.push(byte)) {
            None => lender.sync(),
            // A refusal is a repeated reply, which a sync can cause.
            Some(Ok(Some(message))) => drop(lender.receive(message)),
            Some(_) => continue,
        }
        for slot in &mut buffers {
            while lender.is_connected()
                && let Some(buffer) = slot
                && buffer.advance(&mut lender, &uart)?
            {
                *slot = Buffer::sample(buffer.number + 2);
            }
        }
    }
    Ok(())
}
