//! Which memory the live arrays have viewed, so that a write never meets another use of it.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{ops::Range, ptr};

use dlport::{Device, DeviceType, capped};

/// The bytes that a tensor may address.
#[derive(Clone)]
pub(super) struct Footprint {
    /// `None` for all memory that the host can read, which shares one address space.
    device: Option<Device>,
    /// On a device that has handles and not addresses, each buffer is a space of its own. Else 0.
    buffer: usize,
    span: Range<usize>,
    /// Every element starts a multiple of this after the span does. It is 0 for a lone element.
    period: usize,
    element_size: usize,
}

impl Footprint {
    #[inline]
    pub(super) fn new<const N: usize>(
        data: usize,
        device: Device,
        layout: &capped::Layout<N>,
    ) -> Self {
        let Range { start, end } = layout.byte_span();
        let (period, element_size) = match layout.dtype().size() {
            Some(size) if !layout.is_contiguous() => {
                let axes = layout.shape().iter().zip(layout.strides());
                let steps = axes.filter(|(extent, _)| **extent > 1);
                let step = steps.fold(0, |all, (_, step)| gcd(all, step.unsigned_abs() as usize));
                (step * size, size)
            }
            _ => (1, 1),
        };
        use DeviceType::{Metal, OpenCl, Vulkan, WebGpu};
        let is_handle = matches!(device.device_type(), OpenCl | Vulkan | Metal | WebGpu);
        Self {
            device: (!device.is_host_readable()).then_some(device),
            buffer: if is_handle { data } else { 0 },
            span: data.wrapping_add_signed(start)..data.wrapping_add_signed(end),
            period,
            element_size,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.span.len()
    }

    pub(super) fn has_span_of(&self, other: &Self) -> bool {
        self.span == other.span
    }

    /// `false` is certain. It is the answer for spans apart, and for regular interleaving.
    fn may_meet(&self, other: &Self) -> bool {
        let (a, b) = (&self.span, &other.span);
        let same_space = (self.device, self.buffer) == (other.device, other.buffer);
        if !same_space || a.start.max(b.start) >= a.end.min(b.end) {
            return false;
        }
        let (low, high) = if a.start <= b.start {
            (self, other)
        } else {
            (other, self)
        };
        let period = gcd(self.period, other.period);
        (high.span.start - low.span.start)
            .checked_rem(period)
            .is_none_or(|phase| phase < low.element_size || period - phase < high.element_size)
    }
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Read,
    Write,
}

struct Entry {
    /// Cleared without the lock, after which the entry is reused. So there are only ever as many
    /// entries as there have been claims at one time.
    is_held: &'static AtomicBool,
    footprint: Footprint,
    usage: Use,
}

/// No Python code runs under this lock, so waiting for it while attached cannot deadlock.
#[inline]
fn ledger() -> MutexGuard<'static, Vec<Entry>> {
    static LEDGER: Mutex<Vec<Entry>> = Mutex::new(Vec::new());
    LEDGER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One array's entry in the ledger, from its first view until it is dropped.
//
// Invariant: it is NULL, or the flag of that entry. Only a holder of the lock sets it.
#[derive(Default)]
pub(super) struct Claim(AtomicPtr<AtomicBool>);

impl Claim {
    #[inline]
    fn owns(&self, entry: &Entry) -> bool {
        ptr::eq(entry.is_held, self.0.load(Relaxed))
    }

    /// Gives the use by another array that rules this one out.
    #[inline]
    fn check(&self, entries: &[Entry], footprint: &Footprint, usage: Use) -> Result<(), Use> {
        let rival = entries.iter().find(|entry| {
            (entry.usage == Use::Write || usage == Use::Write)
                && entry.is_held.load(Acquire)
                && !self.owns(entry)
                && entry.footprint.may_meet(footprint)
        });
        rival.map_or(Ok(()), |entry| Err(entry.usage))
    }

    /// Records a use, or gives the use by another array that rules it out.
    #[inline]
    pub(super) fn take(&self, footprint: &Footprint, usage: Use) -> Result<(), Use> {
        let mut entries = ledger();
        self.check(&entries, footprint, usage)?;
        if let Some(entry) = entries.iter_mut().find(|entry| self.owns(entry)) {
            if usage == Use::Write {
                entry.usage = usage;
            }
        } else {
            self.record(&mut entries, footprint, usage);
        }
        Ok(())
    }

    /// A claim of its own for a copy, which keeps writers away only for as long as that takes.
    pub(super) fn for_copy(&self, footprint: &Footprint) -> Result<Self, Use> {
        let (mut entries, claim) = (ledger(), Self::default());
        self.check(&entries, footprint, Use::Read)?;
        claim.record(&mut entries, footprint, Use::Read);
        Ok(claim)
    }

    #[inline]
    fn record(&self, entries: &mut Vec<Entry>, footprint: &Footprint, usage: Use) {
        let hold = |is_held: &'static AtomicBool| {
            is_held.store(true, Relaxed);
            self.0.store(ptr::from_ref(is_held).cast_mut(), Relaxed);
            Entry {
                is_held,
                footprint: footprint.clone(),
                usage,
            }
        };
        match entries
            .iter_mut()
            .find(|entry| !entry.is_held.load(Acquire))
        {
            Some(entry) => *entry = hold(entry.is_held),
            None => entries.push(hold(Box::leak(Box::default()))),
        }
    }
}

impl Drop for Claim {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: by the invariant it is NULL or a static flag.
        if let Some(is_held) = unsafe { self.0.get_mut().as_ref() } {
            // Publishes this array's writes to whoever claims the memory next.
            is_held.store(false, Release);
        }
    }
}
