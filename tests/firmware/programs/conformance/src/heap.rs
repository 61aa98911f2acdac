//! Export on the heap, with a real embedded allocator.

use alloc::{boxed::Box, sync::Arc, vec, vec::Vec};

use cortex_m as _;
use dlport::{ErrorKind, Flags, Imported, Legacy, Versioned};
use embedded_alloc::LlffHeap;

#[global_allocator]
static HEAP: LlffHeap = LlffHeap::empty();

pub fn run() {
    let memory = board::singleton!([u8; 2048] = [0; 2048]);
    // SAFETY: this runs once, before any allocation, and gives up the memory for good.
    unsafe { HEAP.init(memory.as_mut_ptr().addr(), memory.len()) };
    round_trips();
    a_full_heap_hands_the_buffer_back();
    assert_eq!(HEAP.used(), 0);
}

fn round_trips() {
    let elements = vec![1.5_f32, 2.5, 3.5, 4.5];
    let address = elements.as_ptr();
    let tensor = Imported::try_from(Versioned::export_buffer(elements, &[2, 2]).unwrap()).unwrap();
    assert_eq!(tensor.as_slice::<f32>().unwrap().as_ptr(), address);

    let tensor = Imported::try_from(Legacy::export_buffer(Box::new([7_i64; 3]), &[3]).unwrap());
    assert_eq!(tensor.unwrap().as_slice::<i64>().unwrap(), [7; 3]);

    let shared: Arc<[u8]> = Arc::new([1, 2]);
    let exported = Versioned::export_buffer(shared.clone(), &[2]).unwrap();
    assert_eq!(
        (exported.flags(), Arc::strong_count(&shared)),
        (Ok(Flags::READ_ONLY), 2)
    );
    drop(exported);
    assert_eq!(Arc::strong_count(&shared), 1);
}

fn a_full_heap_hands_the_buffer_back() {
    let len = HEAP.free() - 32;
    let refused = Versioned::export_buffer(vec![9_u8; len], &[len]).unwrap_err();
    assert!(matches!(
        refused.error().kind(),
        ErrorKind::OutOfMemory { .. }
    ));
    let elements: Vec<u8> = refused.into_inner();
    assert!(elements.len() == len && elements.iter().all(|&byte| byte == 9));
}
