//! Calls into TVM-FFI: functions, and the modules that export them.

use std::path::Path;

use super::tables::lock_tables;
use super::{Object, Raised, Runtime, Value, value::Any};
use crate::Error;

/// A counted reference to a function: a global, a module's, or a Rust closure.
//
// Invariant: the object is a function, and is trusted as the module's documentation says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function(pub(super) Object);

// SAFETY: its count is atomic and it never changes. A closure is `Send` and `Sync`, and a trusted
// function may be called and released on any thread.
unsafe impl Send for Function {}
// SAFETY: as for `Send`.
unsafe impl Sync for Function {}

impl Function {
    /// Calls the function. It may write any tensor among the arguments.
    ///
    /// # Errors
    /// A [`Raised`] if the function fails. Also if an argument cannot be passed, or
    /// [`Value`] cannot hold the result, such as a bare pointer or an invalid dtype.
    pub fn call(&self, arguments: &[Value]) -> Result<Value, Error> {
        self.call_raw(arguments)?.into_value()
    }

    pub(super) fn call_raw(&self, arguments: &[Value]) -> Result<Any, Error> {
        let runtime = self.0.runtime;
        let count = i32::try_from(arguments.len())
            .map_err(|cause| Error::new("cannot pass so many arguments", cause))?;
        let owned = (arguments.iter().map(|value| Any::new(runtime, value)))
            .collect::<Result<Vec<_>, _>>()?;
        let mut raw: Vec<_> = owned.iter().map(Any::as_raw).collect();
        let call = runtime.api().TVMFFIFunctionCall;
        // SAFETY: the function is trusted, and stores an owned result. `owned` outlives the call.
        Ok(unsafe {
            Any::receive(runtime, |result| {
                call(self.0.as_ptr(), raw.as_mut_ptr(), count, result)
            })
        }?)
    }
}

/// A library of `__tvm_ffi_NAME` functions.
///
/// It is never unloaded: any object that it made may have its deleter there.
#[derive(Clone, Debug)]
pub struct Module(Object);

impl Runtime {
    /// Loads a module, and with it any global functions and types that it registers.
    ///
    /// Other threads that use the runtime's tables through this crate wait until it returns.
    ///
    /// # Errors
    /// If the path holds a NUL or is not UTF-8, or the runtime cannot load it.
    ///
    /// # Safety
    /// Its initialisers and exports must be [trusted functions](super#trusted-functions).
    pub unsafe fn load_module(self, path: impl AsRef<Path>) -> Result<Module, Error> {
        let path = path.as_ref();
        let context = format!("cannot load the module {path:?}");
        // The loader would stop at a NUL, and open another file.
        let Some(text) = path.to_str().filter(|text| !text.contains('\0')) else {
            return Err(Error::new(context, "the path must be UTF-8, without a NUL"));
        };
        let _tables = lock_tables();
        // SAFETY: the caller trusts the file, the tables are locked for it, and pinning is harmless.
        let (load, pin) = unsafe {
            let load = self.function("ffi.ModuleLoadFromFile")?;
            (load, self.function("ffi.ModuleGlobalsAdd")?)
        };
        match load.call(&[text.into()]) {
            Ok(Value::Object(module)) => {
                pin.call(&[module.clone().into()])?;
                Ok(Module(module))
            }
            Ok(other) => Err(Error::new(context, format!("the loader gave {other:?}"))),
            Err(error) => Err(match error.downcast_ref::<Raised>() {
                Some(raised) => Error::new(context, raised.clone()),
                None => error,
            }),
        }
    }
}

impl Module {
    /// Finds the function that the module exports as `__tvm_ffi_NAME`.
    ///
    /// # Errors
    /// If there is none, or the name starts with `_`, which TVM-FFI reserves.
    pub fn function(&self, name: &str) -> Result<Function, Error> {
        // The loader would stop at a NUL, and a reserved symbol may be data, such as a GPU binary.
        if !(name.contains('\0') || name.starts_with('_')) {
            // SAFETY: it only looks up a symbol, and the module's exports are trusted.
            let find = unsafe { self.0.runtime.function("ffi.ModuleGetFunction") }?;
            let arguments = [self.0.clone().into(), name.into(), false.into()];
            if let Value::Function(function) = find.call(&arguments)? {
                return Ok(function);
            }
        }
        let context = format!("cannot find {name:?}");
        Err(Error::new(context, "the module exports no such function"))
    }
}
