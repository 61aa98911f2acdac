//! Reorders, and the ones that oneDNN accepts but gets wrong.

use std::ptr;

use dlport::{DType, DTypeCode};

use super::{Memory, Stream, ffi};
use crate::Error;

/// To plan a change of layout, oneDNN puts the axes that it cannot merge in a table of 12 on its
/// stack. It then splits up to three, writes one entry more than it needs, and checks no bound.
const MAX_LONG_AXES: usize = 8;

impl Stream {
    /// Queues a copy to another layout or dtype. Integers are rounded to even and saturated.
    ///
    /// If queued work writes `source` or uses `destination`, this waits for the stream first.
    /// `int32` to `int32` is copied at once and without oneDNN, which would round large values. So is
    /// any dtype to itself if more than 8 axes are longer than 1 and either side is not contiguous.
    ///
    /// # Errors
    /// If the shapes differ, oneDNN has no such reorder, `destination` is read-only or shared,
    /// either belongs to another engine, or another stream's use of one conflicts with this. Also if
    /// the dtypes differ on that many axes.
    pub fn reorder(
        &mut self,
        source: &Memory<'static>,
        destination: &mut Memory<'static>,
    ) -> Result<(), Error> {
        // SAFETY: the elements live as long as the memory objects, which the stream holds.
        unsafe { self.reorder_any(source, destination) }
    }

    /// # Safety
    /// Borrowed elements must stay borrowed until the next wait.
    pub(super) unsafe fn reorder_any(
        &mut self,
        source: &Memory<'_>,
        destination: &mut Memory<'_>,
    ) -> Result<(), Error> {
        self.check_engine(source)?;
        self.check_engine(destination)?;
        let context = || {
            format!(
                "cannot reorder {} to {}",
                source.label(),
                destination.label()
            )
        };
        if source.shape() != destination.shape() {
            return Err(Error::new(context(), "the shapes differ"));
        }
        let (from, to) = (source.dtype(), destination.dtype());
        if comes_only_from_f32(to) && from != DType::F32 {
            return Err(Error::new(
                context(),
                format!("oneDNN does not make {to} from {from}"),
            ));
        }
        let long_axes = source.shape().iter().filter(|&&extent| extent > 1).count();
        let overruns = long_axes > MAX_LONG_AXES
            && !(source.layout().is_contiguous() && destination.layout().is_contiguous());
        if overruns && from != to {
            let cause = format!(
                "with more than {MAX_LONG_AXES} axes longer than 1, both must be contiguous"
            );
            return Err(Error::new(context(), cause));
        }
        // For some layouts, oneDNN passes `int32`s through floats, which rounds those above 2^24.
        if overruns || (from, to) == (DType::I32, DType::I32) {
            if source.is_being_written() || destination.is_in_use() {
                self.wait()?;
            }
            return destination.copy_from(source);
        }
        let (library, api) = (self.engine().library(), self.engine().library().functions());
        let engine = self.engine().as_raw().cast();
        let (from, to) = (source.as_raw_descriptor(), destination.as_raw_descriptor());
        // SAFETY: the handles are live and of this library, and each function has its pair.
        let primitive = unsafe {
            let plan = library.create(api.dnnl_primitive_desc_destroy, |plan| {
                let create = api.dnnl_reorder_primitive_desc_create;
                create(plan, from.cast(), engine, to.cast(), engine, ptr::null())
            });
            plan.and_then(|plan| {
                library.create(api.dnnl_primitive_destroy, |primitive| {
                    (api.dnnl_primitive_create)(primitive, plan.raw())
                })
            })
        };
        let primitive = primitive.map_err(|status| Error::new(context(), status))?;
        let inputs = [(ffi::DNNL_ARG_FROM, source)];
        let mut outputs = [(ffi::DNNL_ARG_TO, destination)];
        // SAFETY: the reorder was just made for these descriptors, writes only its destination, and
        // is kept until the next wait. The caller answers for the elements.
        let queued = unsafe { self.execute_any(primitive.raw().cast(), &inputs, &mut outputs) };
        self.primitives.push(primitive);
        queued
    }
}

/// From most dtypes, oneDNN 3.13 reports success for these and writes nothing.
fn comes_only_from_f32(dtype: DType) -> bool {
    dtype.is_packed() || dtype.code() == DTypeCode::Float8E8M0Fnu || dtype == DType::I64
}
