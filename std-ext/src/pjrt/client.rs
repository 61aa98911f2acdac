//! A client, and where it may be destroyed.

use std::{cell::Cell, sync::Arc, thread};

use super::{Plugin, Value, ffi, value};
use crate::Error;

/// XLA numbers a process's CPU devices with 11 bits, and starts threads for each.
const MAX_CPU_DEVICES: i64 = 2048;

thread_local! {
    /// Set while a plugin calls us back, which it may do on one of a client's own threads.
    pub(super) static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// A connection to a plugin's devices. Clones share it, on any thread, and equal each other.
///
/// It is destroyed once its last device, buffer, executable and topology are.
#[derive(Clone, Debug)]
pub struct Client(Arc<Shared>);

#[derive(Debug)]
struct Shared(Handle);

#[derive(Clone, Copy, Debug)]
struct Handle {
    plugin: Plugin,
    raw: *mut ffi::PJRT_Client,
}

// SAFETY: a PJRT client is tied to no thread.
unsafe impl Send for Handle {}
// SAFETY: a PJRT client is thread-safe.
unsafe impl Sync for Handle {}

impl Handle {
    /// # Safety
    /// Nothing may use the client afterwards.
    unsafe fn destroy(self) {
        // SAFETY: the caller's promise. Nobody is left to hear of a failure.
        let _ = unsafe { call!(self.plugin, PJRT_Client_Destroy { client: self.raw }) };
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let handle = self.0;
        // SAFETY: this was the last reference, and the closure is called at most once.
        let destroy = move || unsafe { handle.destroy() };
        if IN_CALLBACK.get() {
            // Destroying a client joins its threads, and this may be one. Without a thread, it leaks.
            let _ = thread::Builder::new().spawn(destroy);
        } else {
            destroy();
        }
    }
}

impl Client {
    /// Creates a client. Each plugin has options of its own, such as the CPU's `cpu_device_count`.
    ///
    /// # Errors
    /// If the plugin refuses, or `cpu_device_count` is not an integer from 1 to 2048.
    pub fn new(plugin: &Plugin, options: &[(&str, Value)]) -> Result<Self, Error> {
        let context = "cannot create a PJRT client";
        // XLA's CPU plugin ends the process on another type, or when it runs out of threads.
        for (name, value) in options
            .iter()
            .filter(|(name, _)| *name == "cpu_device_count")
        {
            if !matches!(value, Value::Int(1..=MAX_CPU_DEVICES)) {
                let cause =
                    format!("{name} is {value:?}, and not an Int from 1 to {MAX_CPU_DEVICES}");
                return Err(Error::new(context, cause));
            }
        }
        let options = value::encode(options);
        // SAFETY: the options outlive the call, and the key-value callbacks are optional.
        let created = unsafe {
            call!(
                plugin,
                PJRT_Client_Create {
                    create_options: options.as_ptr(),
                    num_options: options.len(),
                }
            )
        }
        .map_err(|status| Error::new(context, status))?;
        Ok(Self(Arc::new(Shared(Handle {
            plugin: *plugin,
            raw: created.client,
        }))))
    }

    /// The plugin that it belongs to.
    pub fn plugin(&self) -> &Plugin {
        &self.0.0.plugin
    }

    pub(super) fn raw(&self) -> *mut ffi::PJRT_Client {
        self.0.0.raw
    }
}

impl PartialEq for Client {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Client {}
