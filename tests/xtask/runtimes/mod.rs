//! The bridges to TVM-FFI, oneDNN and PJRT, against the real libraries.

mod onednn;
mod pjrt;
mod tvm_ffi;

use dlport_tests::report::Report;

pub fn run(report: &mut Report) {
    tvm_ffi::run(report);
    onednn::run(report);
    pjrt::run(report);
}
