//! Runs one exchange of an `f32` `[2, 3, 4, 5]` tensor many times inside `counted`.
//!
//! Usage: `exchange-bench ROW SIDE REPEATS`.

use std::{hint::black_box, sync::Arc};

use dlpark::{DlpackElement, DlpackFlags, metadata::Fixed, versioned::Dlpack};
use dlport_std::abi::DLManagedTensorVersioned;
use dlport_std::{Imported, Slot, Tensor};

const SHAPE: [usize; 4] = [2, 3, 4, 5];
const LAST: f32 = 119.0;

/// The only function that callgrind counts. Each repeat gives the tensor's last element.
#[unsafe(no_mangle)]
#[inline(never)]
fn counted(repeats: u32, work: &mut dyn FnMut() -> f32) {
    for _ in 0..repeats {
        assert!(work() == LAST);
    }
}

fn last(elements: &[f32]) -> f32 {
    black_box(elements)[119]
}

/// What each side exports from: shared elements, with a shape known only at run time.
struct Theirs {
    elements: Vec<f32>,
    shape: [i64; 4],
    strides: [i64; 4],
}

/// dlpark's cheapest export, with the rank fixed at compile time.
fn their_export(source: &Arc<Theirs>) -> *mut DLManagedTensorVersioned {
    let prepared = Fixed::new(source.shape, source.strides).prepare().unwrap();
    let mut tensor = prepared.initialize(source.clone());
    tensor
        .set_data(source.elements.as_ptr().cast_mut().cast())
        .set_dtype(f32::DTYPE)
        .set_device(dlpark::ffi::DLDevice::CPU);
    tensor.set_flags(DlpackFlags::READ_ONLY).unwrap();
    // SAFETY: the description is of the elements, which the context keeps alive.
    unsafe { tensor.finish() }.into_raw().cast()
}

/// # Safety
/// The pointer must be a live export, which this deletes. The same goes for the next two.
unsafe fn their_import(pointer: *mut DLManagedTensorVersioned) -> f32 {
    // SAFETY: the caller's promise.
    unsafe {
        let tensor = Dlpack::from_raw(black_box(pointer).cast()).unwrap();
        last(tensor.validate().unwrap().cpu_slice().unwrap())
    }
}

unsafe fn our_import(pointer: *mut DLManagedTensorVersioned) -> f32 {
    // SAFETY: the caller's promise.
    last(
        unsafe { Imported::from_raw(black_box(pointer)) }
            .unwrap()
            .as_slice()
            .unwrap(),
    )
}

/// Reads and deletes an export as C would, with no checks.
unsafe fn consume(pointer: *mut DLManagedTensorVersioned) -> f32 {
    let pointer = black_box(pointer);
    // SAFETY: the caller's promise; every export here has 120 elements and a deleter.
    unsafe {
        let last = (*pointer).dl_tensor.data.cast::<f32>().add(119).read();
        (*pointer).deleter.unwrap_unchecked()(pointer);
        last
    }
}

unsafe extern "C" fn keep(_: *mut DLManagedTensorVersioned) {}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, row, side, repeats] = &arguments[..] else {
        panic!("usage: exchange-bench ROW SIDE REPEATS")
    };
    let repeats = repeats.parse().expect("a number of repeats");

    let elements: Vec<f32> = (0..120u8).map(f32::from).collect();
    let ours = Tensor::from_vec(elements.clone(), &SHAPE).unwrap();
    let theirs = Arc::new(Theirs {
        elements: elements.clone(),
        shape: SHAPE.map(|extent| extent as i64),
        strides: [60, 20, 5, 1],
    });
    let our_export = || black_box(&ours).to_versioned().unwrap().into_raw();
    let their_export = || their_export(black_box(&theirs));

    let lasting = our_export();
    // SAFETY: the export is ours. With a deleter that does nothing, it can be imported again.
    unsafe { (*lasting).deleter = Some(keep) };
    let mut exporter = Box::leak(Box::new(Slot::<&'static mut [f32]>::new())).claim();
    let mut buffer = Some(elements.leak());

    // SAFETY: each pointer is a live export, and is deleted once.
    unsafe {
        match (&**row, &**side) {
            ("import", "dlport") => counted(repeats, &mut || our_import(lasting)),
            ("import", "dlpark") => counted(repeats, &mut || their_import(lasting)),
            ("export", "dlport") => counted(repeats, &mut || consume(our_export())),
            ("export", "dlpark") => counted(repeats, &mut || consume(their_export())),
            ("round_trip_slot", "dlport") => counted(repeats, &mut || {
                let exported =
                    exporter.export_buffer(buffer.take().unwrap(), black_box(&SHAPE[..]));
                let last = our_import(exported.unwrap().into_raw());
                buffer = exporter.reclaim();
                last
            }),
            ("round_trip_std", "dlport") => counted(repeats, &mut || {
                last(
                    Tensor::from_raw(black_box(our_export()))
                        .unwrap()
                        .as_slice()
                        .unwrap(),
                )
            }),
            ("round_trip_slot" | "round_trip_std", "dlpark") => {
                counted(repeats, &mut || their_import(their_export()))
            }
            _ => panic!("no row {row} for {side}"),
        }
    }
}
