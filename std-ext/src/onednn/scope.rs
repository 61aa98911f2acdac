//! Work on borrowed elements, which ends before the borrow does.

use std::{
    ffi::{c_int, c_void},
    marker::PhantomData,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

use super::{Memory, Stream};
use crate::Error;

/// A stream inside [`Stream::scope`], which takes memory that is borrowed for `'env`.
#[derive(Debug)]
pub struct Scope<'stream, 'env> {
    stream: &'stream mut Stream,
    /// Invariant, so that `'env` cannot shrink to something inside the closure.
    env: PhantomData<&'env mut &'env ()>,
}

impl Stream {
    /// Runs `work`, and waits for the stream before returning or unwinding.
    ///
    /// ```no_run
    /// # use dlport_std::{Error, View, ViewMut, onednn::{Memory, Stream}};
    /// fn widen(stream: &mut Stream, bytes: &[u8; 4], floats: &mut [f32; 4]) -> Result<(), Error> {
    ///     let from = Memory::from_view(stream.engine(), &View::from_slice(bytes, &[4])?)?;
    ///     let mut to = Memory::from_view_mut(stream.engine(), ViewMut::from_slice(floats, &[4])?)?;
    ///     stream.scope(|scope| scope.reorder(&from, &mut to))
    /// }
    /// ```
    ///
    /// Borrowed memory is refused outside a scope, where nothing would have to wait:
    ///
    /// ```compile_fail,E0521
    /// # use dlport_std::{Error, onednn::{Memory, Stream}};
    /// fn unscoped(stream: &mut Stream, from: &Memory<'_>, to: &mut Memory<'static>) {
    ///     stream.reorder(from, to).unwrap();
    /// }
    /// ```
    ///
    /// So are elements that would be gone before the wait:
    ///
    /// ```compile_fail,E0597
    /// # use dlport_std::{Error, View, onednn::{Engine, Memory, Stream}};
    /// fn local(stream: &mut Stream, engine: &Engine, to: &mut Memory<'static>) -> Result<(), Error> {
    ///     stream.scope(|scope| {
    ///         let bytes = [0u8; 4];
    ///         scope.reorder(&Memory::from_view(engine, &View::from_slice(&bytes, &[4])?)?, to)
    ///     })
    /// }
    /// ```
    ///
    /// # Errors
    /// The error of `work`, or else that of the wait.
    pub fn scope<'env, T, E: From<Error>>(
        &mut self,
        work: impl FnOnce(&mut Scope<'_, 'env>) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut scope = Scope {
            stream: self,
            env: PhantomData,
        };
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&mut scope)));
        let waited = self.wait();
        let value = outcome.unwrap_or_else(|panic| resume_unwind(panic))?;
        waited?;
        Ok(value)
    }
}

impl<'env> Scope<'_, 'env> {
    /// Like [`Stream::reorder`].
    ///
    /// # Errors
    /// As for [`Stream::reorder`].
    pub fn reorder<'to: 'env>(
        &mut self,
        source: &Memory<'env>,
        destination: &mut Memory<'to>,
    ) -> Result<(), Error> {
        // SAFETY: `'env` outlasts the call to `scope`, which waits however it ends.
        unsafe { self.stream.reorder_any(source, destination) }
    }

    /// Like [`Stream::execute`].
    ///
    /// # Errors
    /// As for [`Stream::execute`].
    ///
    /// # Safety
    /// As for [`Stream::execute`]. The next wait comes at the latest when the scope ends.
    pub unsafe fn execute<'to: 'env>(
        &mut self,
        primitive: *const c_void,
        inputs: &[(c_int, &Memory<'env>)],
        outputs: &mut [(c_int, &mut Memory<'to>)],
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise, and `'env` outlasts the call to `scope`, which waits.
        unsafe { self.stream.execute_any(primitive, inputs, outputs) }
    }
}
