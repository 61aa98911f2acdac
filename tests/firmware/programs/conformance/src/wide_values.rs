//! Values that fit 64 bits but not 32: refused on a 32-bit board, and never cut short.

use core::ptr;

use dlport::{DType, ErrorKind, Layout};

use crate::description::Description;

const NARROW: bool = usize::BITS == 32;
const WIDE: i64 = 1 << 32;

/// Two `int32`s, which each check makes wide in one way.
const PAIR: Description = Description {
    version: Some([1, 4]),
    flags: 0,
    device: [1, 0],
    dtype: (0, 32, 1),
    ndim: 1,
    shape: Some(&[2]),
    strides: Some(&[1]),
    byte_offset: 0,
    deleter_null: false,
};

const fn axes(shape: &'static [i64], strides: &'static [i64]) -> Description {
    Description {
        ndim: shape.len() as i32,
        shape: Some(shape),
        strides: Some(strides),
        ..PAIR
    }
}

/// The layout that a tensor at `address` imports with, or the cause of its refusal.
fn import(description: Description, address: usize) -> Result<Layout, ErrorKind> {
    let mut layout = None;
    // SAFETY: no element is viewed.
    let deleted = unsafe {
        description.import(ptr::without_provenance_mut(address), |outcome| {
            layout = Some(outcome.map(|tensor| tensor.layout().clone()));
        })
    };
    assert_eq!(deleted, 1);
    layout.unwrap().map_err(|error| error.kind())
}

#[track_caller]
fn refused_if_narrow(description: Description, cause: ErrorKind) {
    let middle = usize::MAX / 4 + 1;
    assert_eq!(import(description, middle).err(), NARROW.then_some(cause));
}

pub fn run() {
    use ErrorKind::*;

    // Cut to 32 bits, each of these would be the valid `PAIR`.
    let extent = WIDE as u64 + 2;
    refused_if_narrow(axes(&[WIDE + 2], &[1]), ExtentTooLarge { axis: 0, extent });
    refused_if_narrow(
        axes(&[2], &[WIDE + 1]),
        StrideOverflow {
            axis: 0,
            stride: WIDE + 1,
        },
    );
    refused_if_narrow(
        axes(&[2], &[1 - WIDE]),
        StrideOverflow {
            axis: 0,
            stride: 1 - WIDE,
        },
    );
    let byte_offset = WIDE as u64;
    refused_if_narrow(
        Description {
            byte_offset,
            ..PAIR
        },
        OffsetOverflow { byte_offset },
    );

    // Each number fits, and their product or sum does not.
    let extent = 1 << 16;
    refused_if_narrow(
        axes(&[1 << 16, 1 << 16], &[0, 0]),
        CountOverflow { axis: 0, extent },
    );
    refused_if_narrow(
        axes(&[5], &[1 << 30]),
        StrideOverflow {
            axis: 0,
            stride: 1 << 30,
        },
    );
    let (elements, dtype) = (1 << 30, DType::I32);
    refused_if_narrow(axes(&[1 << 30], &[1]), SizeOverflow { elements, dtype });
    let byte_offset = (1 << 31) - 4;
    refused_if_narrow(
        Description {
            byte_offset,
            ..PAIR
        },
        OffsetOverflow { byte_offset },
    );
    let address = 0xFFFF_FFFC;
    assert_eq!(
        import(PAIR, address).err(),
        NARROW.then_some(AddressWrap { address })
    );

    // A stride that addresses nothing is passed through whole, and so are the flags' high bits.
    let layout = import(axes(&[1, 2], &[WIDE + 7, 1]), 64).unwrap();
    assert_eq!(
        (layout.strides(), layout.byte_span()),
        (&[WIDE + 7, 1][..], 0..8)
    );
    let layout = import(axes(&[0, 2], &[-WIDE, WIDE]), 0).unwrap();
    assert_eq!((layout.strides(), layout.len()), (&[-WIDE, WIDE][..], 0));
    let flags = 1 << 40;
    // SAFETY: no element is viewed.
    unsafe {
        Description { flags, ..PAIR }.import(ptr::without_provenance_mut(64), |outcome| {
            assert_eq!(outcome.unwrap().flags().bits(), flags);
        })
    };
}
