//! What the tests of the runtimes share.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::{
    any::Any,
    env,
    ffi::OsString,
    fmt::Debug,
    mem::ManuallyDrop,
    process::{Command, Output},
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use dlport_std::{CoreError, Element, Error, Export, MAX_RANK, Offer, Tensor, TensorView};

pub(crate) const SIGABRT: i32 = 6;

pub(crate) const EMPTY_SHAPES: [&[usize]; 3] = [&[3, 0, 2], &[0, 1 << 40], &[1 << 40, 0]];
/// Empty too, but their other extents overflow.
pub(crate) const VAST_SHAPES: [&[usize]; 2] = [&[0, 1 << 62, 4], &[1 << 62, 4, 0]];

/// The path of a library, which `cargo xtask runtimes` installs or builds.
pub(crate) fn path(variable: &str) -> OsString {
    env::var_os(variable).unwrap_or_else(|| panic!("set {variable}, or run `cargo xtask runtimes`"))
}

/// Runs the one test of this name in a new process. That process gets `None`.
pub(crate) fn rerun_alone(test: &str) -> Option<Output> {
    const ALONE: &str = "DLPORT_TEST_ALONE";
    env::var_os(ALONE).is_none().then(|| {
        let mut child = Command::new(env::current_exe().unwrap());
        child.args([test, "--nocapture"]).env(ALONE, "1");
        child.output().unwrap()
    })
}

/// A function of a spy library, which is never unloaded.
///
/// # Safety
/// `F` must be its type.
pub(crate) unsafe fn spy_function<F: Copy>(variable: &str, name: &str) -> F {
    // SAFETY: the suite built this library, and the caller vouches for the type.
    unsafe {
        let spy = ManuallyDrop::new(libloading::Library::new(path(variable)).unwrap());
        *spy.get(name).unwrap()
    }
}

/// A tensor in storage that is aligned to 256.
pub(crate) fn tensor<T: Element>(elements: &[T], shape: &[usize]) -> Tensor {
    Tensor::copy_of(&TensorView::from_slice(elements, shape).unwrap()).unwrap()
}

/// How often a tensor's storage has been released.
#[derive(Clone, Default)]
pub(crate) struct Releases(Arc<AtomicUsize>);

impl Releases {
    pub(crate) fn count(&self) -> usize {
        self.0.load(Ordering::SeqCst)
    }
}

struct Counted(Tensor, Releases);

impl Export<MAX_RANK> for Counted {
    fn offer(&mut self) -> Result<Offer<'_, MAX_RANK>, CoreError> {
        Ok(self.0.raw_view_mut().unwrap().into())
    }
}

impl Drop for Counted {
    /// Spoils the elements, so that a late read gives wrong values.
    fn drop(&mut self) {
        let bytes = self.0.raw_view_mut().unwrap().into_bytes().unwrap();
        bytes.fill(0xdd);
        self.1.0.fetch_add(1, Ordering::SeqCst);
    }
}

/// A writable tensor, aligned to 256, whose releases are counted.
pub(crate) fn counted<T: Element>(elements: &[T], shape: &[usize]) -> (Tensor, Releases) {
    let releases = Releases::default();
    let owner = Counted(tensor(elements, shape), releases.clone());
    (Tensor::from_owner(owner).unwrap(), releases)
}

/// Every order of `0..count`.
pub(crate) fn orders(count: usize) -> Vec<Vec<usize>> {
    (0..count).fold(vec![Vec::new()], |shorter, next| {
        let insert_everywhere = |order: Vec<usize>| {
            (0..=next).map(move |place| [&order[..place], &[next], &order[place..]].concat())
        };
        shorter.into_iter().flat_map(insert_everywhere).collect()
    })
}

/// Like `mem::forget`, but a leak detector still finds the value in reach.
pub(crate) fn forget<T>(value: T) {
    static FORGOTTEN: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    let address = Box::into_raw(Box::new(value)).addr();
    FORGOTTEN.lock().unwrap().push(address);
}

/// A handle that a test drops when its turn comes.
pub(crate) fn held(handle: impl Any) -> Option<Box<dyn Any>> {
    Some(Box::new(handle))
}

/// Asserts a failure whose message has these words.
#[track_caller]
pub(crate) fn refused<T: Debug>(result: Result<T, Error>, words: &str) -> Error {
    let error = result.unwrap_err();
    assert!(error.to_string().contains(words), "{words:?} in {error:?}");
    error
}
