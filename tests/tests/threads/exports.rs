//! Exports whose deleters run on other threads.

use std::sync::Arc;

use dlport::{Imported, Slot, Versioned};
use dlport_std::Tensor;
use dlport_tests::forever;

use crate::{ROUNDS, Workers, consume, wait};

#[test]
fn a_slot_gives_back_what_its_consumer_wrote() {
    let (mut exporter, mut buffer) = (forever(Slot::new()).claim(), vec![0_u8; 6]);
    let mut workers = Workers::default();
    for round in 1..=ROUNDS {
        let tensor = exporter.export_buffer(buffer, &[2, 3]).unwrap();
        workers.spawn(|| consume(tensor));
        buffer = wait(|| exporter.reclaim());
        assert_eq!(buffer, [round; 6]);
    }
    workers.join();
}

#[test]
fn heap_exports_of_one_buffer_are_deleted_on_many_threads() {
    let mut buffer = Arc::<[u8]>::from([0; 6]);
    let mut workers = Workers::default();
    for round in 0..ROUNDS {
        for _ in 0..3 {
            let tensor = Versioned::export_buffer(buffer.clone(), &[6]).unwrap();
            workers.spawn(move || {
                let tensor = Imported::try_from(tensor).unwrap();
                assert_eq!(tensor.as_slice::<u8>().unwrap(), [round; 6]);
            });
        }
        wait(|| Arc::get_mut(&mut buffer).map(|bytes| bytes.fill(round + 1)));
    }
    workers.join();
}

#[test]
fn a_tensor_is_writable_again_once_its_clones_and_exports_are_gone() {
    let mut tensor = Tensor::from_vec(vec![0_u8; 6], &[6]).unwrap();
    let mut workers = Workers::default();
    for round in 0..ROUNDS {
        let imported = Tensor::try_from(tensor.to_versioned().unwrap()).unwrap();
        for reader in [tensor.clone(), imported.clone(), imported] {
            workers.spawn(move || assert_eq!(reader.as_slice::<u8>().unwrap(), [round; 6]));
        }
        wait(|| {
            let bytes = tensor.view_mut().ok()?.into_slice().unwrap();
            bytes.fill(round + 1);
            Some(())
        });
    }
    workers.join();
}
