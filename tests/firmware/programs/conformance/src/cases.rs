//! The descriptor cases of `tests/cases`, which `build.rs` puts in flash.

use core::ptr;

use dlport::{DType, Element, Error, ErrorKind, Imported, Layout, RawViewMut, abi::kDLHexagon};

use crate::description::Description;

/// A line of a case file. An answer of `None` may be either.
struct Case {
    id: &'static str,
    description: Description,
    data_null: bool,
    data_align: usize,
    span: Option<&'static [u8]>,
    first_offset: usize,
    imports: bool,
    deleted: u32,
    contiguous: Option<bool>,
    readable: Option<bool>,
    bytes: Option<&'static [u8]>,
    typed: Option<bool>,
    mutable: Option<bool>,
}

static CASES: &[Case] = include!(concat!(env!("OUT_DIR"), "/cases.rs"));

/// The most bytes that a case may span, or copy to.
const ROOM: usize = 512;

pub fn run() -> usize {
    CASES.iter().map(Case::check).fold(0, |count, ()| count + 1)
}

impl Case {
    fn check(&self) {
        let mut memory = [0; ROOM + 64];
        let data = self.lay_out(&mut memory);
        // SAFETY: a case has its elements in `memory`, or expects none to be read.
        let deleted = unsafe {
            self.description.import(data, |outcome| match outcome {
                Ok(tensor) => self.check_import(tensor),
                Err(error) => self.check_refusal(error),
            })
        };
        assert_eq!(deleted, self.deleted, "{}", self.id);
    }

    /// Copies the span to where `data` has the alignment that the case asks for.
    fn lay_out(&self, memory: &mut [u8]) -> *mut u8 {
        let span = self.span.unwrap_or_default();
        let byte_offset = self
            .span
            .map_or(0, |_| self.description.byte_offset as usize);
        let data_in_span = self.first_offset.wrapping_sub(byte_offset);
        let unshifted = memory.as_ptr().addr().wrapping_add(data_in_span);
        let memory = &mut memory[self.data_align.wrapping_sub(unshifted) % 64..];
        memory[..span.len()].copy_from_slice(span);
        match self.data_null {
            true => ptr::null_mut(),
            false => memory.as_mut_ptr().wrapping_add(data_in_span),
        }
    }

    /// The expected answers are for rank 64 and 64-bit sizes. A board's limits are lower.
    fn past_a_limit(&self, error: Error) -> bool {
        let shape = self.description.shape.unwrap_or_default();
        match error.kind() {
            ErrorKind::RankAboveCap { cap: 8, .. } => shape.len() > 8,
            ErrorKind::ExtentTooLarge { axis, .. } => usize::try_from(shape[axis]).is_err(),
            _ => false,
        }
    }

    fn check_refusal(&self, error: Error) {
        assert!(
            !self.imports || self.past_a_limit(error),
            "{}: {error}",
            self.id
        );
    }

    fn check_import(&self, mut tensor: Imported) {
        assert!(self.imports, "{} was accepted", self.id);
        self.expect(
            "contiguous",
            self.contiguous,
            tensor.layout().is_contiguous(),
        );

        // A host cannot read Hexagon's memory, and Hexagon can.
        let inverts = cfg!(target_arch = "hexagon") && self.description.device[0] == kDLHexagon.0;
        let here = |answer: Option<bool>| answer.map(|on_a_host| on_a_host != inverts);

        if let Some(readable) = here(self.readable) {
            let mut copy = [0; ROOM];
            let copied = dense_copy(&tensor, &mut copy).ok();
            let expected = self.bytes.or(self.span).filter(|_| readable);
            assert_eq!(copied, expected, "{}", self.id);
        }

        // SAFETY: nothing else uses the case's memory, which is writable.
        unsafe { tensor.assume_exclusive() };
        let (typed, mutable) = granted(&mut tensor);
        self.expect("typed", here(self.typed), typed);
        self.expect("mutable", here(self.mutable), mutable);
    }

    fn expect(&self, what: &str, expected: Option<bool>, found: bool) {
        assert!(expected != Some(!found), "{}: {what} is {found}", self.id);
    }
}

fn dense_copy<'a>(tensor: &Imported, room: &'a mut [u8]) -> Result<&'a [u8], Error> {
    let layout = Layout::row_major(tensor.layout().dtype(), tensor.layout().shape())?;
    let mut copy = RawViewMut::from_bytes(room, layout)?;
    copy.copy_from(&tensor.raw_view())?;
    Ok(copy.into_bytes()?)
}

/// Whether a shared and a mutable view of the matching Rust type are granted.
fn granted(tensor: &mut Imported) -> (bool, bool) {
    fn of<T: Element>(tensor: &mut Imported) -> (bool, bool) {
        (tensor.view::<T>().is_ok(), tensor.view_mut::<T>().is_ok())
    }
    match tensor.layout().dtype() {
        DType::I8 => of::<i8>(tensor),
        DType::I16 => of::<i16>(tensor),
        DType::I32 => of::<i32>(tensor),
        DType::I64 => of::<i64>(tensor),
        DType::U8 => of::<u8>(tensor),
        DType::U16 => of::<u16>(tensor),
        DType::U32 => of::<u32>(tensor),
        DType::U64 => of::<u64>(tensor),
        DType::F32 => of::<f32>(tensor),
        DType::F64 => of::<f64>(tensor),
        DType::BOOL => of::<bool>(tensor),
        _ => (false, false),
    }
}
