//! Copies between guard pages, and compares the fast copy with the plain one. Needs no `std`.

use core::{ops::Range, slice};

use dlport::{Device, Layout, RawView, RawViewMut};

/// A multiple of every platform's page size.
pub const PAGE: usize = 64 << 10;

/// Bytes on either side of a destination that must keep their sentinels: two of the widest vectors.
const MARGIN: usize = 256;

/// The two system calls that an arena needs.
pub trait Pages {
    /// Reserves `len` bytes for good, which fault when touched.
    fn reserve(len: usize) -> *mut u8;

    /// Makes reserved pages readable and writable.
    ///
    /// # Safety
    ///
    /// The pages came from [`Pages::reserve`].
    unsafe fn open(start: *mut u8, len: usize);
}

/// Memory with a guard page at each end.
pub fn guarded<P: Pages>(len: usize) -> &'static mut [u8] {
    let len = len.next_multiple_of(PAGE);
    // SAFETY: the pages between the first and the last are reserved, opened and given out once.
    unsafe {
        let start = P::reserve(len + 2 * PAGE).add(PAGE);
        P::open(start, len);
        slice::from_raw_parts_mut(start, len)
    }
}

/// Where a tensor's span lies: this many bytes from one of the guard pages.
#[derive(Clone, Copy, Debug)]
pub enum Placement {
    After(usize),
    Before(usize),
}

impl Placement {
    /// The layout with its span placed in `len` bytes.
    fn apply(self, layout: &Layout, len: usize) -> Layout {
        let span = layout.byte_span();
        let offset = match self {
            Self::After(gap) => gap as isize - span.start,
            Self::Before(gap) => (len - gap) as isize - span.end,
        };
        layout.with_byte_offset(offset).unwrap()
    }
}

pub struct Arena {
    source: &'static [u8],
    fast: &'static mut [u8],
    plain: &'static mut [u8],
    /// Copies that were compared.
    pub copies: usize,
}

impl Arena {
    /// Room for spans of `len` bytes.
    pub fn new<P: Pages>(len: usize) -> Self {
        let source = guarded::<P>(len);
        fastrand::Rng::with_seed(0).fill(source);
        Self {
            source,
            fast: guarded::<P>(len),
            plain: guarded::<P>(len),
            copies: 0,
        }
    }

    /// Compares the two copies between these layouts, whose byte offsets are 0.
    pub fn check(
        &mut self,
        (to, to_place): (&Layout, Placement),
        (from, from_place): (&Layout, Placement),
    ) {
        let source = RawView::from_bytes(self.source, from_place.apply(from, self.source.len()));
        self.check_view(to, to_place, &source.unwrap());
    }

    /// The same from any source. Gaps and margins hold a sentinel, which differs each time.
    pub fn check_view(&mut self, to: &Layout, place: Placement, source: &RawView<'_>) {
        let to = place.apply(to, self.fast.len());
        let Range { start, end } = to.byte_span();
        let watched =
            (start as usize).saturating_sub(MARGIN)..(end as usize + MARGIN).min(self.fast.len());
        self.copies += 1;
        self.fast[watched.clone()].fill(self.copies as u8);
        self.plain[watched.clone()].fill(self.copies as u8);
        let view = |bytes| RawViewMut::from_bytes(bytes, to.clone()).unwrap();
        view(&mut *self.fast).copy_from(source).unwrap();
        view(&mut *self.plain).copy_from_plain(source).unwrap();
        assert!(
            self.fast[watched.clone()] == self.plain[watched],
            "the copies differ: to {to:?} from {:?}",
            source.layout()
        );
    }
}

/// Rows that each have a page to themselves, with a guard page between every two.
pub struct Stripes {
    first: *mut u8,
    rows: usize,
}

impl Stripes {
    /// The longest row.
    const ROW: usize = 1024;

    pub fn new<P: Pages>(rows: usize) -> Self {
        let first = P::reserve((2 * rows + 1) * PAGE).wrapping_add(PAGE);
        let mut rng = fastrand::Rng::with_seed(1);
        for row in 0..rows {
            // SAFETY: every other page of the reservation is opened, and is ours alone.
            let page = unsafe {
                P::open(first.add(2 * row * PAGE), PAGE);
                slice::from_raw_parts_mut(first.add(2 * row * PAGE), PAGE)
            };
            rng.fill(&mut page[..Self::ROW]);
            rng.fill(&mut page[PAGE - Self::ROW..]);
        }
        Self { first, rows }
    }

    /// A matrix of the layout's dtype and shape, whose rows all start or all end at a guard page.
    pub fn view(&self, like: &Layout, at_end: bool) -> RawView<'_> {
        let (size, &[rows, columns]) = (like.dtype().size().unwrap(), like.shape()) else {
            panic!("not a matrix")
        };
        assert!(rows <= self.rows && columns * size <= Self::ROW && size.is_power_of_two());
        let layout =
            Layout::new(like.dtype(), like.shape(), &[(2 * PAGE / size) as i64, 1]).unwrap();
        let start = self
            .first
            .wrapping_add(if at_end { PAGE - columns * size } else { 0 });
        // SAFETY: each row lies in an open page, which nothing writes any more.
        unsafe { RawView::from_raw_parts(start.cast(), Device::CPU, layout) }.unwrap()
    }
}
