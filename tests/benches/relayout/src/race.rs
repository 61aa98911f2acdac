//! Times several ways to do one copy: in turns, on the same buffers, keeping each one's best.

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use crate::case::{Buffer, Case};

#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    /// Each copy runs once and is checked. The times mean little.
    Brief,
    Full,
}

/// Sets a copy up on the destination and the source, and hands it to the clock.
pub type Contender<'a> = &'a dyn Fn(&Case, &mut [u8], &[u8], &mut Clock);

/// The best time of one contender so far.
pub struct Clock {
    effort: Effort,
    /// Calls between two readings, so that reading the clock does not count.
    batch: u32,
    seconds: f64,
    /// The best time of a call that does no work, where a contender measures one.
    overhead: Option<f64>,
}

impl Clock {
    /// One turn: repeats the call for a millisecond, and three times unless it is slow.
    pub fn time(&mut self, call: impl FnMut()) {
        self.seconds = self.seconds.min(self.best_of(call));
    }

    /// Times a call whose cost is not the contender's fault, to be taken off its best.
    pub fn excuse(&mut self, call: impl FnMut()) {
        if self.effort == Effort::Full {
            let seconds = self.best_of(call);
            self.overhead = Some(self.overhead.map_or(seconds, |best| best.min(seconds)));
        }
    }

    fn best_of(&self, mut call: impl FnMut()) -> f64 {
        let (least_runs, least_time) = match self.effort {
            Effort::Brief => (1, Duration::ZERO),
            Effort::Full => (3, Duration::from_millis(1)),
        };
        let turn = Instant::now();
        let mut best = Duration::MAX;
        for runs in 1.. {
            // Not the thread's CPU clock, which in a virtual machine can read too little, even 0.
            let started = Instant::now();
            (0..self.batch).for_each(|_| call());
            best = best.min(started.elapsed());
            let spent = turn.elapsed();
            if runs >= least_runs && spent >= least_time || spent > Duration::from_millis(50) {
                break;
            }
        }
        best.as_secs_f64() / f64::from(self.batch)
    }
}

/// The rates of memcpy and of each contender, in GB/s. Panics if one gives a wrong value.
pub fn race(
    case: &Case,
    contenders: &[Contender<'_>],
    effort: Effort,
    turns: usize,
) -> (f64, Vec<f64>) {
    let source = case.source();
    let expected = case.expected(source.bytes());
    let mut result = Buffer::new(case.bytes());
    let batch = (65536 / case.bytes()).max(1) as u32;
    let clock = || Clock {
        effort,
        batch,
        seconds: f64::INFINITY,
        overhead: None,
    };
    let mut memcpy = clock();
    let mut clocks: Vec<_> = contenders.iter().map(|_| clock()).collect();
    for turn in 0..if effort == Effort::Full { turns } else { 1 } {
        let (dst, src) = (result.bytes_mut(), source.bytes());
        memcpy.time(|| black_box(&mut *dst).copy_from_slice(black_box(&src[..expected.len()])));
        for (index, (contender, clock)) in contenders.iter().zip(&mut clocks).enumerate() {
            if turn == 0 {
                dst.fill(0xff);
            }
            contender(case, dst, src, clock);
            assert!(
                turn > 0 || *dst == expected,
                "contender {index} is wrong on {case}"
            );
        }
    }
    let rate =
        |clock: &Clock| case.bytes() as f64 / (clock.seconds - clock.overhead.unwrap_or(0.0)) / 1e9;
    (rate(&memcpy), clocks.iter().map(rate).collect())
}

pub fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}
