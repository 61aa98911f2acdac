//! Reading how a call ended.

use dlport::loan::Status;
use dlport::{DType, ErrorKind};

#[test]
fn a_status_matches_a_kind_whatever_its_values() {
    let mismatch = |found| ErrorKind::DTypeMismatch {
        expected: DType::I8,
        found,
    };
    let status = Status::from(mismatch(DType::F32));
    assert!(status.is(mismatch(DType::U8)));
    assert!(!status.is(ErrorKind::CallLost) && !Status::OK.is(ErrorKind::CallLost));
    assert_eq!(status.into_result(), Err(status));
    assert_eq!(Status::new(0, 5).into_result(), Ok(5));
    for status in [status, Status::new(0, 5)] {
        assert_eq!(Status::from(status.into_result()), status);
    }
}

#[test]
fn a_status_prints_the_cause_that_its_code_and_value_determine() {
    let unknown = ErrorKind::UnknownRegion { id: 9 };
    for (status, text) in [
        (unknown.into(), &*format!("dlport error 114: {unknown}")),
        (Status::new(114, 1 << 16), "dlport error 114 (value 65536)"),
        (Status::new(40, 3), "dlport error 40 (value 3)"),
        (Status::new(-2, 3), "application error -2 (value 3)"),
        (Status::new(0, 3), "success (value 3)"),
    ] {
        assert_eq!(status.to_string(), text);
    }
}
