//! One element type, at the default rank cap.

#![no_std]
#![no_main]

use dlport::DEFAULT_RANK_CAP;
use footprint::{exchange, link};

board::entry!(main);

fn main() {
    link(exchange::<i16, DEFAULT_RANK_CAP>);
}
