//! Calls out of TVM-FFI, into Rust closures.

use std::ffi::{c_int, c_void};
use std::{panic::Location, ptr};

use super::sys::{self, TVMFFIAny};
use super::{Function, Raised, Runtime, TensorRef, Value, any::Any, lent::Loan};
use crate::{Error, runtime::c::list, unwind::contain};

type Body = dyn Fn(&[Value]) -> Result<Value, Error> + Send + Sync;

struct Closure {
    runtime: Runtime,
    /// Stands for the closure in backtraces.
    made_at: &'static Location<'static>,
    body: Box<Body>,
}

impl Function {
    /// Makes a function of a closure, to pass as a value or to [`register`](Runtime::register).
    ///
    /// A [`Raised`] that it returns keeps its kind and backtrace, and its message follows any
    /// [context](Error::context). A failed check of the core becomes a `ValueError`, and any other
    /// error or a panic a `RuntimeError`.
    ///
    /// # Errors
    /// If the runtime runs out of memory.
    #[track_caller]
    pub fn new(
        runtime: &Runtime,
        body: impl Fn(&[Value]) -> Result<Value, Error> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let closure = Box::into_raw(Box::new(Closure {
            runtime: *runtime,
            made_at: Location::caller(),
            body: Box::new(body),
        }));
        // SAFETY: both callbacks take this pointer, which the new function owns. A failure comes
        // before it does, and leaves the pointer with us.
        unsafe {
            let create = runtime.api().TVMFFIFunctionCreate;
            let created = runtime.create(|handle| create(closure.cast(), enter, delete, handle));
            Ok(Self(created.inspect_err(|_| delete(closure.cast()))?))
        }
    }
}

impl Closure {
    /// # Safety
    /// The arguments must be valid, and their tensors as a trusted function hands them out.
    unsafe fn call(&self, arguments: &[TVMFFIAny]) -> Result<Any, Error> {
        let mut loans = Vec::new();
        let to_owned = self.runtime.api().TVMFFIAnyViewToOwnedAny;
        // SAFETY: the caller's promise. Each loan ends with this call, and the conversion stores
        // an owned value.
        let convert = |argument: &TVMFFIAny| unsafe {
            if argument.type_index != sys::kTVMFFIDLTensorPtr {
                return Any::receive(self.runtime, |owned| to_owned(argument, owned))?.into_value();
            }
            let loan = Loan::new(argument.payload.v_ptr.cast());
            let tensor = TensorRef::lent(loan.lent());
            loans.push(loan);
            Ok(tensor.into())
        };
        let values: Vec<_> = arguments.iter().map(convert).collect::<Result<_, _>>()?;
        let result = (self.body)(&values)?;
        if let Value::Tensor(tensor) = &result {
            tensor.object()?;
        }
        Any::new(self.runtime, &result)
    }
}

unsafe extern "C" fn enter(
    closure: *mut c_void,
    arguments: *const TVMFFIAny,
    count: i32,
    result: *mut TVMFFIAny,
) -> c_int {
    // SAFETY: the function that owns the closure is live while it is called.
    let closure = unsafe { &*closure.cast::<Closure>() };
    // SAFETY: the caller is trusted to keep the convention.
    let call = || unsafe { closure.call(list(arguments, count)) }.map_err(to_raised);
    let raised = match contain(call) {
        Ok(Ok(value)) => {
            // SAFETY: by the convention, `result` is writable and holds nothing to release.
            unsafe { ptr::write(result, value.into_raw()) };
            return 0;
        }
        Ok(Err(raised)) => raised,
        Err(message) => Raised::untraced("RuntimeError", format!("Rust panicked: {message}")),
    };
    closure.runtime.raise(&raised.through(closure.made_at))
}

fn to_raised(error: Error) -> Raised {
    match (error.downcast_ref::<Raised>(), error.kind()) {
        (Some(raised), _) => raised.clone().prefaced(error.preface()),
        (None, Some(_)) => Raised::untraced("ValueError", error.to_string()),
        (None, None) => Raised::untraced("RuntimeError", error.to_string()),
    }
}

unsafe extern "C" fn delete(closure: *mut c_void) {
    // SAFETY: it is called once, with the box from `Function::new`, after the last call.
    let closure = unsafe { Box::from_raw(closure.cast::<Closure>()) };
    // A deleter has no way to fail, and the panic hook has already spoken.
    let _ = contain(|| drop(closure));
}
