//! Imports any descriptor by every route, and checks the verdict, the elements and the deleter.

#![no_main]

mod case;
mod producer;

use dlport::abi::DLDevice;
use dlport::capped::View;
use dlport::{Abi, Element, Imported, Managed, Raw, RawView, Versioned};
use dlport_fuzz::codes::HOST_DEVICES;
use dlport_fuzz::{Described, Input, reached};
use dlport_std::Tensor;

use case::{Array, Case};
use producer::{Produced, deleted};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = &mut Input::new(bytes);
    let (abi, route) = (input.below(3), input.below(3));
    let case = &Case::draw(input, abi == 0);
    let produced = Produced::new(case);
    // SAFETY: the structs are live until they are deleted or freed here, once. The elements at a
    // made-up address are never read.
    unsafe {
        match abi {
            0 => managed(case, produced, (*produced).versioned, route),
            1 => managed(case, produced, (*produced).legacy, route),
            _ => borrowed(case, &mut *produced),
        }
        let is_deleted = abi < 2 && case.has_deleter;
        assert_eq!(deleted(), usize::from(is_deleted), "{case:?}");
        if !is_deleted {
            producer::free(produced);
        }
    }
});

/// Checks a verdict, and gives what was accepted.
fn judge<T>(case: &Case, rank_cap: i32, verdict: Result<T, i32>) -> Option<T> {
    let faults = case.faults(rank_cap, case.address);
    match &verdict {
        Ok(_) => assert!(faults.is_empty(), "accepted despite {faults:?}: {case:?}"),
        Err(code) => assert!(
            faults.contains(code),
            "error {code}, not {faults:?}: {case:?}"
        ),
    }
    verdict.ok()
}

fn borrowed(case: &Case, produced: &mut Produced) {
    // SAFETY: the struct and its memory outlive the view.
    let view = unsafe { RawView::from_dl_tensor(&raw const (*produced.legacy).dl_tensor) };
    if let Some(view) = judge(case, 8, view.map_err(|error| error.code())) {
        check_view(case, produced, &view);
    }
}

/// # Safety
/// `pointer` is one of the structs of `produced`, and is handed over.
unsafe fn managed<A: Abi>(case: &Case, produced: *mut Produced, pointer: *mut A, route: usize) {
    if route == 0 {
        // SAFETY: the caller's promise.
        let tensor = unsafe { Tensor::from_raw(pointer) };
        if let Some(tensor) = judge(case, 64, tensor.map_err(|error| error.code().unwrap())) {
            let share = tensor.clone();
            drop(tensor);
            assert_eq!(deleted(), 0);
            // SAFETY: it has not been deleted.
            check_view(case, unsafe { &mut *produced }, &share.raw_view());
        }
        return;
    }
    // SAFETY: the caller's promise.
    let verdict = unsafe {
        match route {
            1 => Imported::from_raw(pointer),
            _ => Imported::try_from(Managed::from_raw(pointer).unwrap()).map_err(|refused| {
                let error = refused.error();
                let handed_back = refused.into_inner();
                assert_eq!((handed_back.as_ptr(), deleted()), (pointer, 0));
                error
            }),
        }
    };
    let Some(mut tensor) = judge(case, 8, verdict.map_err(|error| error.code())) else {
        return;
    };
    assert_eq!((tensor.flags().bits(), deleted()), (case.flags, 0));
    // SAFETY: it has not been deleted.
    check_view(case, unsafe { &mut *produced }, &tensor.raw_view());
    let is_writable = tensor.raw_view_mut().is_ok();
    assert_eq!(
        is_writable,
        case.flags & 3 == 2 && is_disjoint(&case.described),
        "{case:?}"
    );

    // Exported again, it is the same elements, and keeps the producer's tensor alive.
    let (layout, first) = (tensor.layout().clone(), tensor.raw_view().as_ptr());
    let again = Imported::try_from(Versioned::export(tensor).unwrap()).unwrap();
    let view = again.raw_view();
    assert_eq!(
        (view.dtype(), view.shape()),
        (layout.dtype(), layout.shape())
    );
    assert!(layout.is_empty() || (view.as_ptr(), view.strides()) == (first, layout.strides()));
    assert_eq!((again.flags().bits() & 1 == 0, deleted()), (is_writable, 0));
}

/// Whether each axis steps over all that the finer ones cover. Packed elements must be dense.
fn is_disjoint(described: &Described) -> bool {
    if described.is_packed() || described.count() == 0 {
        return described.is_contiguous();
    }
    let axes = described.strides.iter().zip(&described.shape);
    let mut axes = Vec::from_iter(axes.map(|(&s, &e)| (i128::from(s).abs(), i128::from(e) - 1)));
    axes.retain(|&(_, steps)| steps > 0);
    axes.sort();
    (0..axes.len()).all(|n| axes[n].0 > axes[..n].iter().map(|(s, steps)| s * steps).sum())
}

fn check_view<const N: usize>(case: &Case, produced: &mut Produced, view: &View<'_, Raw, N>) {
    produced.free_axes();
    let mut described = case.described.clone();
    if case.strides == Array::Null && described.count() == 0 {
        // Any strides will do for what has no elements.
        described.strides = view.strides().to_vec();
    }
    described.assert_layout(view.layout());
    assert_eq!(view.base_ptr(), produced.data.cast_const());
    assert_eq!(DLDevice::from(view.device()), case.device);

    if !HOST_DEVICES.contains(&case.device.device_type.0) {
        assert_eq!(view.as_bytes().map_err(|error| error.code()), Err(47));
    } else if case.address.is_some() {
        reached!("a made-up address");
    } else if described.count() <= 256 {
        described.assert_reads(view, &produced.memory, produced.base);
        check_typed::<bool, N>(&described, produced, view, (6, 8));
        check_typed::<i16, N>(&described, produced, view, (0, 16));
        check_typed::<f64, N>(&described, produced, view, (2, 64));
    }
}

/// A typed view is granted exactly if the dtype, alignment and values allow, and visits each element.
fn check_typed<T: Element, const N: usize>(
    described: &Described,
    produced: &Produced,
    view: &View<'_, Raw, N>,
    (code, bits): (u8, u8),
) {
    let (dtype, typed) = (described.dtype, view.clone().typed::<T>());
    if (dtype.code.0, dtype.bits, dtype.lanes) != (code, bits, 1) {
        return assert_eq!(typed.err().map(|error| error.code()), Some(40));
    }
    let element = |n| &produced.memory[(produced.base + described.nth(n).1 / 8) as usize];
    let elements = Vec::from_iter((0..described.count() as usize).map(element));
    let pointers = elements.iter().map(|&byte| (&raw const *byte).cast::<T>());
    let is_valid = code != 6 || elements.iter().all(|&&byte| byte < 2);
    assert_eq!(
        typed.is_ok(),
        is_valid && pointers.clone().all(<*const T>::is_aligned)
    );
    if let Ok(typed) = typed {
        assert!(typed.iter().map(std::ptr::from_ref).eq(pointers));
        if !described.is_contiguous() {
            reached!("strided elements");
        }
    }
}
