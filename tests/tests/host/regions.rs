//! Mapping, sharing out and unmapping memory.

use dlport::{DType, ErrorKind, Layout, loan::Coherent};
use dlport_std::host::Call;

use crate::rig::{LEN, Link, NOW, bytes, read, room};

#[test]
fn nothing_is_mapped_until_a_borrower_has_answered() {
    let mut link = Link::new();
    let not_connected = Some(ErrorKind::NotConnected);
    assert_eq!(
        link.host.wait_connected(NOW).unwrap_err().kind(),
        not_connected
    );
    assert_eq!(link.map(Coherent).unwrap_err().kind(), not_connected);
    link.carry();
    assert_eq!(link.host.wait_connected(NOW).unwrap().calls(), 4);
    assert_eq!(room(&link.map(Coherent).unwrap()), 4);
}

#[test]
fn a_region_starts_at_its_offset_and_ends_within_the_file() {
    let mut link = Link::new();
    link.carry();
    // SAFETY: nothing else uses the file, and the borrower is lent nothing.
    let map = |offset, len| unsafe { link.host.map(3, &link.file, offset, len, Coherent) };
    assert_eq!(
        map(512, LEN).unwrap_err().to_string(),
        "cannot map 1024 bytes at 512 as region 3: the file has only 1024 bytes"
    );
    let region = map(512, 512).unwrap();
    let _tensor = bytes(&region, &[42]);
    let mut first = [0];
    std::os::unix::fs::FileExt::read_exact_at(&link.file, &mut first, 512).unwrap();
    assert_eq!((first, room(&region)), ([42], 1));
    let kind = map(0, 256).unwrap_err().kind();
    assert_eq!(kind, Some(ErrorKind::RegionConflict { id: 3 }));
}

#[test]
fn freed_space_is_joined_zeroed_and_used_again() {
    let (_link, region) = Link::connected();
    let [first, second, third, _last] = [(); 4].map(|()| bytes(&region, &[0xFF; 256]));
    let (address, export) = (second.as_ptr(), second.into_versioned().unwrap());
    drop(third);
    let error = region.zeros(DType::U8, &[257]).unwrap_err().to_string();
    assert_eq!(
        error,
        "cannot make uint8[257] in region 0: the region has no room for 257 bytes"
    );
    drop(export);
    let joined = region.zeros(DType::U8, &[512]).unwrap();
    assert_eq!(joined.as_ptr(), address);
    assert_eq!(joined.as_slice::<u8>().unwrap(), [0; 512]);
    assert_eq!(first.as_slice::<u8>().unwrap(), [0xFF; 256]);
    assert!(region.zeros(DType::U8, &[isize::MAX as usize]).is_err());
}

#[test]
fn a_region_is_unmapped_once_its_tensors_are_gone() {
    let (link, region) = Link::connected();
    let empty = region.zeros(DType::F32, &[0]).unwrap();
    let region = region.unmap().unwrap_err().into_inner();
    drop(empty);
    region.unmap().unwrap();
    assert_eq!(room(&link.map(Coherent).unwrap()), 4);
}

#[test]
fn a_dropped_region_gives_up_its_id_after_its_last_tensor() {
    let (link, region) = Link::connected();
    let tensor = bytes(&region, &[1]);
    drop(region);
    let kind = link.map(Coherent).unwrap_err().kind();
    assert_eq!(kind, Some(ErrorKind::RegionConflict { id: 0 }));
    assert_eq!(tensor.as_slice::<u8>().unwrap(), [1]);
    drop(tensor);
    for _ in 0..2 {
        assert_eq!(room(&link.map(Coherent).unwrap()), 4);
    }
}

#[test]
fn data_in_the_file_is_taken_where_it_lies() {
    let mut link = Link::new();
    link.poke(300, 5);
    link.carry();
    let region = link.map(Coherent).unwrap();
    let layout = Layout::row_major(DType::U8, &[3]).unwrap();
    let found = region.tensor_at(300, &layout.flip(0).unwrap()).unwrap();
    assert_eq!(found.to_vec::<u8>().unwrap(), [0, 0, 5]);

    let kind = |offset| region.tensor_at(offset, &layout).err()?.kind();
    let in_use = Some(ErrorKind::RegionInUse { id: 0 });
    assert_eq!([297, 298, 302, 303].map(kind), [None, in_use, in_use, None]);
    assert_eq!(kind(LEN - 3), None);
    for offset in [LEN - 2, usize::MAX] {
        let outside = ErrorKind::OutsideRegion {
            offset: offset as u64,
        };
        assert_eq!(kind(offset), Some(outside));
    }

    // New tensors go round it, and stay aligned.
    let _next = region.tensor_at(303, &layout).unwrap();
    let large = region.zeros(DType::U8, &[512]).unwrap();
    assert_eq!((large.as_ptr().addr() % 256, room(&region)), (0, 1));
    let (_ticket, mut call) = link.lend(Call::new(b"").write(found, None));
    assert_eq!(read(&call.take().unwrap()), [0, 0, 5]);
    link.keep_lending();
}
