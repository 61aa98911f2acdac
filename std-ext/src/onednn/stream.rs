//! Streams, which own what their queued work uses.

use std::ffi::{c_int, c_void};

use super::{Engine, Memory, ffi, memory::Use, owned::Owned};
use crate::{Error, runtime::Cause};

/// The order in which a [`Stream`] runs its work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StreamFlags {
    /// oneDNN's choice, which is in order.
    #[default]
    Default,
    /// One primitive after another.
    InOrder,
    /// In any order.
    OutOfOrder,
}

/// A queue of work on an engine. It holds each [`Memory`] that the work uses until the next
/// [`wait`](Self::wait), and dropping it waits.
///
/// A primitive may use scratch space of the thread that made it, so a stream stays on its thread:
///
/// ```compile_fail,E0277
/// fn elsewhere(stream: dlport_std::onednn::Stream) {
///     std::thread::spawn(move || drop(stream));
/// }
/// ```
#[derive(Debug)]
pub struct Stream {
    uses: Vec<Use>,
    pub(super) primitives: Vec<Owned<ffi::dnnl_primitive>>,
    handle: Owned<ffi::dnnl_stream>,
    engine: Engine,
}

impl Stream {
    /// Creates a stream on an engine.
    ///
    /// # Errors
    /// If oneDNN fails, as it may for flags that the engine does not support.
    pub fn new(engine: &Engine, flags: StreamFlags) -> Result<Self, Error> {
        let code = match flags {
            StreamFlags::Default => ffi::dnnl_stream_default_flags,
            StreamFlags::InOrder => ffi::dnnl_stream_in_order,
            StreamFlags::OutOfOrder => ffi::dnnl_stream_out_of_order,
        };
        let (library, api) = (engine.library(), engine.library().functions());
        // SAFETY: the engine is live, the flags are valid, and the functions are a pair.
        let handle = unsafe {
            library.create(api.dnnl_stream_destroy, |stream| {
                (api.dnnl_stream_create)(stream, engine.as_raw().cast(), code)
            })
        };
        Ok(Self {
            uses: Vec::new(),
            primitives: Vec::new(),
            handle: handle.map_err(|status| {
                Error::new(format!("cannot create a stream ({flags:?})"), status)
            })?,
            engine: engine.clone(),
        })
    }

    /// The engine that it runs on.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// The `dnnl_stream_t`, which stays ours.
    pub fn as_raw(&self) -> *mut c_void {
        self.handle.raw().cast()
    }

    /// Blocks until the queued work has ended, and lets go of its memory.
    ///
    /// # Errors
    /// If oneDNN reports that the work failed. It is taken to have ended even so.
    pub fn wait(&mut self) -> Result<(), Error> {
        let library = self.engine.library();
        // SAFETY: the stream is live, and only this thread has it.
        let status = unsafe { (library.functions().dnnl_stream_wait)(self.handle.raw()) };
        self.primitives.clear();
        self.uses.clear();
        (library.check(status)).map_err(|status| Error::new("the stream's work failed", status))
    }

    /// Queues any `dnnl_primitive_t`. Each memory object comes with its `DNNL_ARG_*` number.
    ///
    /// # Errors
    /// As for [`reorder`](Self::reorder), or if oneDNN refuses the arguments.
    ///
    /// # Safety
    /// The primitive must have been made on this thread, for this engine and for these descriptors,
    /// and must live until the next [`wait`](Self::wait). It must write only `outputs`.
    pub unsafe fn execute(
        &mut self,
        primitive: *const c_void,
        inputs: &[(c_int, &Memory<'static>)],
        outputs: &mut [(c_int, &mut Memory<'static>)],
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise, and the elements live as long as the stream holds them.
        unsafe { self.execute_any(primitive, inputs, outputs) }
    }

    /// # Safety
    /// As for [`execute`](Self::execute), and borrowed elements must stay so until the next wait.
    pub(super) unsafe fn execute_any(
        &mut self,
        primitive: *const c_void,
        inputs: &[(c_int, &Memory<'_>)],
        outputs: &mut [(c_int, &mut Memory<'_>)],
    ) -> Result<(), Error> {
        let written = outputs.iter().map(|(number, memory)| (*number, &**memory));
        let mut arguments = Vec::new();
        for (arg, memory) in inputs.iter().copied().chain(written) {
            self.check_engine(memory)?;
            let memory = memory.as_raw().cast();
            arguments.push(ffi::dnnl_exec_arg_t { arg, memory });
        }
        let refuse = |cause: Cause| Error::new("cannot execute the primitive", cause);
        let count = c_int::try_from(arguments.len()).map_err(|cause| refuse(cause.into()))?;
        if inputs.iter().any(|(_, memory)| memory.is_being_written())
            || outputs.iter().any(|(_, memory)| memory.is_in_use())
        {
            self.wait()?;
        }
        let reads = inputs.iter().map(|(_, memory)| memory.start_reading());
        let writes = outputs.iter_mut().map(|(_, memory)| memory.start_writing());
        // Held even if oneDNN fails, since it may have queued a part of the work.
        self.uses
            .extend(reads.chain(writes).collect::<Result<Vec<_>, _>>()?);
        let library = self.engine.library();
        let execute = library.functions().dnnl_primitive_execute;
        // SAFETY: the caller vouches for the primitive, and `uses` has the rights to every argument.
        let status = unsafe {
            execute(
                primitive.cast(),
                self.handle.raw(),
                count,
                arguments.as_ptr(),
            )
        };
        library
            .check(status)
            .map_err(|status| refuse(status.into()))
    }

    pub(super) fn check_engine(&self, memory: &Memory<'_>) -> Result<(), Error> {
        if *memory.engine() == self.engine {
            return Ok(());
        }
        Err(Error::new(
            format!("cannot use {}", memory.label()),
            "it belongs to another engine than the stream",
        ))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // Nobody is left to hear of a failure.
        let _ = self.wait();
    }
}
