//! Steps through the addresses of a strided tensor, like an odometer.

use heapless::Vec;

use super::Place;
use crate::layout::distance;

/// One axis, with its stride in bytes.
#[derive(Clone, Copy)]
pub(super) struct Wheel {
    extent: usize,
    stride: isize,
    index: usize,
}

impl Wheel {
    #[inline]
    pub(super) const fn new(extent: usize, stride: isize) -> Self {
        Self {
            extent,
            stride,
            index: 0,
        }
    }

    /// Moves to the next index, or rolls over to 0 and answers `false`.
    #[inline]
    fn turn(&mut self, address: &mut *mut u8) -> bool {
        let index = self.index;
        self.index = index.wrapping_add(1);
        if self.index < self.extent {
            *address = address.wrapping_offset(self.stride);
            return true;
        }
        *address = address.wrapping_offset(self.stride.wrapping_mul(index as isize).wrapping_neg());
        self.index = 0;
        false
    }
}

/// Yields the address of each index in turn. It reads nothing.
#[derive(Clone)]
pub(super) struct Cursor<const N: usize> {
    next: *mut u8,
    left: usize,
    /// Kept out of the list so that it can live in registers.
    finest: Wheel,
    coarser: Vec<Wheel, N>,
}

impl<const N: usize> Cursor<N> {
    /// Walks `count` addresses from `start`, over at most `N` wheels that come finest first.
    #[inline]
    pub(super) fn new(
        start: *mut u8,
        count: usize,
        mut wheels: impl Iterator<Item = Wheel>,
    ) -> Self {
        let finest = wheels.next().unwrap_or(Wheel::new(1, 0));
        let mut cursor = Self {
            next: start,
            left: count,
            finest,
            coarser: Vec::new(),
        };
        for wheel in wheels {
            let _ = cursor.coarser.push(wheel);
        }
        cursor
    }

    /// Walks elements of `size` bytes in row-major order.
    #[inline]
    pub(super) fn over(place: &Place<N>, size: usize) -> Self {
        let layout = &place.layout;
        let mut cursor = Self::new(place.first(), layout.len(), core::iter::empty());
        cursor.finest = Wheel::new(layout.len(), size as isize);
        if !layout.is_contiguous() {
            for (position, (extent, stride)) in layout.axes().rev().enumerate() {
                let wheel = Wheel::new(extent, distance(size, stride));
                match position {
                    0 => cursor.finest = wheel,
                    _ => drop(cursor.coarser.push(wheel)),
                }
            }
        }
        cursor
    }

    #[inline]
    pub(super) const fn len(&self) -> usize {
        self.left
    }
}

impl<const N: usize> Iterator for Cursor<N> {
    type Item = *mut u8;

    #[inline]
    fn next(&mut self) -> Option<*mut u8> {
        self.left = self.left.checked_sub(1)?;
        let address = self.next;
        if !self.finest.turn(&mut self.next) {
            self.coarser
                .iter_mut()
                .any(|wheel| wheel.turn(&mut self.next));
        }
        Some(address)
    }
}
