//! Export with no allocator.

use dlport::{
    ErrorKind, Flags, IgnoreReadOnly, Imported, Slot,
    abi::{DLManagedTensor, DLPackVersion},
};

use crate::refusal;

pub fn run() {
    writable();
    read_only();
    bools_come_back_valid();
}

fn writable() {
    let mut exporter = board::singleton!(Slot<&mut [i16]> = Slot::new()).claim();
    let (buffer, spare) = board::singleton!([i16; 12] = [300; 12]).split_at_mut(6);
    let address = buffer.as_ptr();

    let refused = exporter.export_buffer(buffer, &[7]).unwrap_err();
    assert_eq!(
        refused.error().kind(),
        ErrorKind::CountMismatch {
            expected: 7,
            found: 6
        }
    );
    let exported = exporter
        .export_buffer(refused.into_inner(), &[2, 3])
        .unwrap();
    assert_eq!(
        refusal(exporter.export_buffer(spare, &[6])),
        ErrorKind::SlotBusy
    );

    let mut tensor = Imported::try_from(exported).unwrap();
    assert_eq!(tensor.version(), Some(DLPackVersion { major: 1, minor: 4 }));
    assert_eq!(tensor.as_slice::<i16>().unwrap().as_ptr(), address);
    assert_eq!(refusal(tensor.view_mut::<i16>()), ErrorKind::NotExclusive);
    // SAFETY: the exporter leaves the buffer alone until the deleter runs.
    unsafe { tensor.assume_exclusive() };
    *tensor.view_mut::<i16>().unwrap().get_mut(&[1, 0]).unwrap() = -1;

    assert!(exporter.is_lent() && exporter.reclaim().is_none());
    drop(tensor);
    assert_eq!(exporter.reclaim().unwrap(), [300, 300, 300, -1, 300, 300]);
    assert!(exporter.reclaim().is_none());
}

fn read_only() {
    type Weights = &'static [i8; 4];
    static WEIGHTS: [i8; 4] = [1, 2, 3, 4];

    let mut versioned = board::singleton!(Slot<Weights> = Slot::new()).claim();
    let exported = versioned.export_buffer(&WEIGHTS, &[4]).unwrap();
    assert_eq!(exported.flags(), Ok(Flags::READ_ONLY));

    let mut legacy = board::singleton!(Slot<Weights, DLManagedTensor> = Slot::new()).claim();
    assert_eq!(
        refusal(legacy.export_buffer(&WEIGHTS, &[4])),
        ErrorKind::LegacyReadOnly
    );

    let opted_in = board::singleton!(Slot<IgnoreReadOnly<Weights>, DLManagedTensor> = Slot::new());
    let exported = opted_in
        .claim()
        .export_buffer(IgnoreReadOnly(&WEIGHTS), &[2, 2]);
    let tensor = Imported::try_from(exported.unwrap()).unwrap();
    assert_eq!(
        (tensor.version(), tensor.as_slice()),
        (None, Ok(&WEIGHTS[..]))
    );
}

fn bools_come_back_valid() {
    let mut exporter = board::singleton!(Slot<&mut [bool; 2]> = Slot::new()).claim();
    let exported = exporter
        .export_buffer(board::singleton!([bool; 2] = [false; 2]), &[2])
        .unwrap();
    // SAFETY: the export is live and writable, and a consumer may leave any byte in it.
    unsafe { (*exported.as_ptr()).dl_tensor.data.cast::<u8>().write(2) };
    drop(exported);
    let back = exporter.reclaim().unwrap();
    // SAFETY: it is two initialised bytes.
    let bytes = unsafe { back.as_ptr().cast::<[u8; 2]>().read_volatile() };
    assert_eq!(bytes, [1, 0]);
}
