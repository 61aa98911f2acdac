//! The frame of the measured programs, without dlport.

#![no_std]
#![no_main]

use footprint::link;

board::entry!(main);

fn main() {
    link(|(), _| 0);
}
