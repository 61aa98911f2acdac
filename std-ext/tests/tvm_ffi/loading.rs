//! Libraries and modules that are missing or wrong.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, thread};

use dlport_std::tvm_ffi::{Function, Module, Runtime};

use crate::bridges::rerun_alone;
use crate::common::{Outcome, call, library, message, module_path, runtime};

fn load(path: impl AsRef<OsStr>) -> Outcome<Runtime> {
    // SAFETY: each path is missing, the pinned runtime, or one of the suite's own libraries.
    unsafe { Runtime::load(path) }
}

#[test]
fn a_wrong_library_is_refused_and_the_right_one_still_loads() {
    // A process loads one runtime, so this needs a process that has none yet.
    if let Some(output) = rerun_alone("a_wrong_library_is") {
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(printed.contains("ok. 1 passed"), "{printed}");
        return;
    }
    for (name, cause) in [
        ("absent.so", "No such file"),
        ("nul\0.so", "interior zero"),
        (
            "version-0.1.15.so",
            "TVM-FFI 0.1.15 is not 0.1.16 or a later 0.1",
        ),
        ("version-0.2.0.so", "TVM-FFI 0.2.0 is not"),
        ("version-1.1.16.so", "TVM-FFI 1.1.16 is not"),
        ("version-0.1.17.so", "cannot find TVMFFIObjectIncRef"),
        ("peer.so", "cannot find TVMFFIGetVersion"),
    ] {
        let message = message(load(module_path(name)));
        assert!(
            message.contains(name) && message.contains(cause),
            "{message}"
        );
    }
    load(library()).unwrap();
}

#[test]
fn a_process_has_one_runtime() {
    runtime();
    assert_eq!(load(library()).unwrap().version(), (0, 1, 16));
    let message = message(load(module_path("version-0.1.17.so")));
    assert!(message.contains("already loaded from"), "{message}");
}

#[test]
fn a_wrong_module_is_refused() {
    for (name, cause) in [
        (&b"absent.so"[..], "No such file"),
        (b"peer.txt", "Loader for `.txt` files is not registered"),
        (b"peer.so\0.so", "without a NUL"),
        (b"\xff.so", "must be UTF-8"),
    ] {
        let path = module_path("").join(OsStr::from_bytes(name));
        // SAFETY: there is no such file.
        let message = message(unsafe { Module::load(&runtime(), path) });
        assert!(
            message.starts_with("cannot load the module") && message.contains(cause),
            "{message}"
        );
    }
}

#[test]
fn a_module_gives_only_its_functions() -> Outcome {
    // SAFETY: it is the suite's own.
    let module = unsafe { Module::load(&runtime(), module_path("peer.so")) }?;
    module.function("lend")?;
    for name in ["absent", "", "lend\0ing", "_library_ctx", "_cubin_kernels"] {
        let expected = format!("cannot find {name:?}: the module exports no such function");
        assert_eq!(message(module.function(name)), expected);
    }
    Ok(())
}

/// The runtime finds a loader by the file's extension, and calls it while the tables are locked.
#[test]
fn a_loader_written_in_rust_may_use_the_runtime() -> Outcome {
    let loader = Function::new(&runtime(), |_| {
        let peer = module_path("peer.so");
        call("ffi.ModuleLoadFromFile", &[peer.to_str().unwrap().into()])
    })?;
    runtime().register("ffi.Module.load_from_file.alias", &loader)?;
    // SAFETY: it stands for the suite's own module.
    unsafe { Module::load(&runtime(), "peer.alias") }?.function("lend")?;
    Ok(())
}

/// The runtime closes such a file, whatever its initialisers have registered.
#[test]
fn what_a_refused_module_registered_stays_loaded() -> Outcome {
    // SAFETY: it is the suite's own.
    let message = message(unsafe { Module::load(&runtime(), module_path("half_loaded.so")) });
    assert!(message.contains("some_gpu"), "{message}");
    assert_eq!(call("dlport.seven", &[])?, 7.into());
    runtime().unregister("dlport.seven")
}

#[test]
fn threads_share_a_module() -> Outcome {
    // SAFETY: it is the suite's own.
    let module = unsafe { Module::load(&runtime(), module_path("peer.so")) }?;
    let threads = [(); 4].map(|()| {
        let module = module.clone();
        thread::spawn(move || {
            module
                .function("forge")?
                .call(&[1.into(), 7.into()])?
                .as_int()
        })
    });
    for thread in threads {
        assert_eq!(thread.join().unwrap()?, 7);
    }
    Ok(())
}
