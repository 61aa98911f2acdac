//! A descriptor, valid or not, and the verdict that the manual gives it.

use dlport::abi::{DLDevice, DLDeviceType, DLPackVersion};
use dlport_fuzz::codes::{DEVICES, dtype_fault};
use dlport_fuzz::{Described, Input};

/// The longest span that is given real memory.
const MOST_BACKED: i128 = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Array {
    Given,
    Null,
    Misaligned,
}

#[derive(Debug)]
pub struct Case {
    pub version: DLPackVersion,
    pub flags: u64,
    pub device: DLDevice,
    pub ndim: i32,
    pub shape: Array,
    pub strides: Array,
    pub described: Described,
    /// A made-up `data`, through which nothing may be read. Otherwise the span is allocated.
    pub address: Option<usize>,
    pub has_deleter: bool,
}

impl Case {
    pub fn draw(input: &mut Input<'_>, is_versioned: bool) -> Self {
        let (mut version, mut flags) = (DLPackVersion { major: 1, minor: 4 }, 0);
        if is_versioned {
            (version.major, version.minor) = (input.mostly(1), input.mostly(4));
            flags = input.below(8) as u64 | input.mostly(0u64);
        }
        let devices = input.pick(&[1, 1, 1, DEVICES.len()]);
        let device_type = input.pick(&DEVICES[..devices]).0;
        let device = DLDevice {
            device_type: DLDeviceType(input.mostly(device_type)),
            device_id: input.mostly(0),
        };
        let dtype = input.dtype();
        let ranks = input.pick(&[4, 4, 4, 6, 6, 10, 10, 67]);
        let rank = input.below(ranks) as i32;
        let ndim = input.mostly(rank);
        let mut array = |null_odds| match (input.one_in(null_odds), input.one_in(64)) {
            (true, _) => Array::Null,
            (_, true) => Array::Misaligned,
            _ => Array::Given,
        };
        let (shape, strides) = (array(64), array(4));
        let byte_offset = match input.below(8) {
            0..5 => 0,
            5..7 => input.below(64) as u64,
            _ => input.edge() as u64,
        };
        let has_deleter = !input.one_in(16);
        let (is_made_up, address) = (input.one_in(8), input.edge() as usize);
        let (anchor, nudge) = (input.below(4), input.pick(&[1, 0, -1]));
        // A rank that no importer takes promises no arrays.
        let (extents, steps) = input.axes(if ndim > 64 { 0 } else { ndim.max(0) as usize });
        let described = Described {
            dtype,
            padded: flags & 4 != 0,
            strides: match strides {
                Array::Null => Described::row_major(&extents),
                _ => steps,
            },
            shape: extents,
            byte_offset: byte_offset.into(),
        };
        let mut case = Self {
            version,
            flags,
            device,
            ndim,
            shape,
            strides,
            described,
            address: None,
            has_deleter,
        };
        let span = case
            .faults(64, None)
            .is_empty()
            .then(|| case.described.span().unwrap());
        let fits = span
            .as_ref()
            .is_some_and(|span| span.end - span.start <= MOST_BACKED && byte_offset < 64);
        // Often one end of the span is at an end of the address space, or a byte away.
        let address = match (anchor, span) {
            (0, Some(span)) => (nudge - span.start) as usize,
            (1, Some(span)) => (nudge - span.end) as usize,
            _ => address,
        };
        case.address = (is_made_up || !fits).then_some(address);
        case
    }

    /// The error numbers that a refusal may have. If there is none, it must be accepted.
    pub fn faults(&self, rank_cap: i32, address: Option<usize>) -> Vec<i32> {
        if self.version.major != 1 {
            return vec![2];
        }
        let Described { dtype, shape, .. } = &self.described;
        let is_known = DEVICES
            .iter()
            .any(|&(code, _)| code == self.device.device_type.0);
        let has_axes = self.ndim > 0;
        let faults = [
            (!is_known).then_some(3),
            dtype_fault(*dtype),
            (self.ndim < 0).then_some(7),
            (self.ndim > rank_cap).then_some(8),
            (has_axes && self.shape == Array::Null).then_some(9),
            (has_axes && [self.shape, self.strides].contains(&Array::Misaligned)).then_some(10),
            shape.iter().any(|&extent| extent < 0).then_some(11),
        ];
        if faults.iter().any(Option::is_some) {
            return faults.into_iter().flatten().collect();
        }
        let Some(span) = self.described.span() else {
            return Described::OVERFLOWS.collect();
        };
        match address.filter(|_| !span.is_empty()).map(|at| at as i128) {
            Some(0) => vec![17],
            Some(at) if at + span.start <= 0 || at + span.end >= 1 << usize::BITS => vec![18],
            _ => Vec::new(),
        }
    }
}
