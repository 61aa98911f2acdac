//! A loaded plugin: its table of functions, its errors and its events.

use std::{
    ffi::{OsStr, c_char},
    fmt, mem, slice,
    sync::{Mutex, PoisonError},
};

use super::{
    Cause,
    ffi::{self, Call, PJRT_Api, PJRT_Error},
};
use crate::{Error, runtime};

type Slot = Option<unsafe extern "C" fn()>;

/// A PJRT plugin, loaded for the rest of the process.
#[derive(Clone, Copy)]
pub struct Plugin {
    /// Has a function in every place that `ffi::FUNCTIONS` names.
    slots: &'static [Slot],
    version: (i32, i32),
}

impl Plugin {
    /// Loads and initialises the plugin at a path, or by a name that the system's loader finds.
    ///
    /// # Errors
    /// If it cannot be loaded or initialised, lacks a function, or has an API version other than
    /// 0.81 or a later 0.x.
    ///
    /// # Safety
    /// Loading runs the library's code. If it has `GetPjrtApi`, it must be a PJRT plugin.
    pub unsafe fn load(path: impl AsRef<OsStr>) -> Result<Self, Error> {
        let path = path.as_ref();
        // SAFETY: the caller's promise, and every plugin exports this function with this type.
        let table = unsafe {
            let get: unsafe extern "C" fn() -> *const PJRT_Api =
                runtime::Library::open(path)?.function("GetPjrtApi")?;
            get()
        };
        // SAFETY: a plugin's table is static, and the library is never unloaded.
        unsafe { Self::from_table(table) }
            .map_err(|cause| Error::new(format!("cannot use {}", path.display()), cause))
    }

    /// # Safety
    /// `table` must be NULL, or a plugin's table that lives for good.
    unsafe fn from_table(table: *const PJRT_Api) -> Result<Self, Cause> {
        /// The header calls initialisation "one-time".
        static INITIALISED: Mutex<Vec<usize>> = Mutex::new(Vec::new());

        // SAFETY: the caller's promise.
        let head = unsafe { table.as_ref() }.ok_or("GetPjrtApi gave NULL")?;
        let major = head.pjrt_api_version.major_version;
        let minor = head.pjrt_api_version.minor_version;
        let (wanted, oldest) = (ffi::PJRT_API_MAJOR, ffi::PJRT_API_MINOR);
        if major != wanted || minor < oldest {
            let needed = format!("{wanted}.{oldest} or a later {wanted}.x");
            return Err(format!("PJRT API {major}.{minor} is not {needed}").into());
        }
        let count = head.struct_size.saturating_sub(size_of::<PJRT_Api>()) / size_of::<Slot>();
        // SAFETY: in this major version, function pointers fill the table after its head.
        let slots: &[Slot] = unsafe { slice::from_raw_parts(table.add(1).cast(), count) };
        for &(slot, name) in ffi::FUNCTIONS {
            if !matches!(slots.get(slot), Some(Some(_))) {
                return Err(format!("it lacks {name}").into());
            }
        }
        let plugin = Self {
            slots,
            version: (major, minor),
        };
        let mut initialised = INITIALISED.lock().unwrap_or_else(PoisonError::into_inner);
        if !initialised.contains(&table.addr()) {
            // SAFETY: there are no arguments, and this is our first call.
            unsafe { call!(plugin, PJRT_Plugin_Initialize {}) }?;
            initialised.push(table.addr());
        }
        Ok(plugin)
    }

    /// The major and minor version of the C API that it implements.
    pub fn version(&self) -> (i32, i32) {
        self.version
    }

    /// # Safety
    /// The arguments must be valid for their function.
    unsafe fn invoke<A: Call>(&self, arguments: &mut A) -> A::Return {
        let function = self.slots[A::SLOT].expect("loading found every function");
        // SAFETY: the function in this place takes a pointer to an `A`, which the caller vouches for.
        unsafe {
            mem::transmute::<unsafe extern "C" fn(), unsafe extern "C" fn(*mut A) -> A::Return>(
                function,
            )(arguments)
        }
    }

    /// # Safety
    /// The arguments must be valid for their function.
    pub(super) unsafe fn call<A: Call<Return = *mut PJRT_Error>>(
        &self,
        mut arguments: A,
    ) -> Result<A, Status> {
        // SAFETY: the caller's promise.
        let error = unsafe { self.invoke(&mut arguments) };
        if error.is_null() {
            return Ok(arguments);
        }
        let mut message = ffi::PJRT_Error_Message {
            error,
            ..Default::default()
        };
        let mut code = ffi::PJRT_Error_GetCode {
            error,
            code: ffi::PJRT_Error_Code_UNKNOWN,
            ..Default::default()
        };
        // SAFETY: both errors are ours, and each is destroyed once, after the message is copied.
        // Destroying NULL is allowed.
        unsafe {
            self.invoke(&mut message);
            let message = text(message.message, message.message_size);
            for error in [self.invoke(&mut code), error] {
                self.invoke(&mut ffi::PJRT_Error_Destroy {
                    error,
                    ..Default::default()
                });
            }
            Err(Status {
                code: code.code,
                message,
            })
        }
    }

    /// Blocks until an event has happened, and destroys it.
    ///
    /// # Safety
    /// `event` must be a live event of this plugin, and ours to destroy.
    pub(super) unsafe fn finish(&self, event: *mut ffi::PJRT_Event) -> Result<(), Status> {
        // SAFETY: the caller's promise.
        unsafe {
            let outcome = call!(self, PJRT_Event_Await { event });
            let destroyed = call!(self, PJRT_Event_Destroy { event });
            outcome.and(destroyed).map(drop)
        }
    }
}

impl fmt::Debug for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Plugin(API {}.{})", self.version.0, self.version.1)
    }
}

/// A failure that a plugin reported. [`Error::downcast_ref`] finds it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    code: u32,
    message: String,
}

impl Status {
    /// The `PJRT_Error_Code`, such as 3 for an invalid argument or 12 for what is not implemented.
    pub fn code(&self) -> u32 {
        self.code
    }
}

/// The plugin's own message.
impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Status {}

/// A C array, whose pointer may be anything if it is empty.
///
/// # Safety
/// `start` must point to `len` `T`s that last for `'a`.
pub(super) unsafe fn list<'a, T>(start: *const T, len: usize) -> &'a [T] {
    if len == 0 {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { slice::from_raw_parts(start, len) }
}

/// # Safety
/// As for [`list`].
pub(super) unsafe fn text(start: *const c_char, len: usize) -> String {
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { list(start.cast(), len) }).into_owned()
}
