//! The `ndarray` adapter.

#![cfg(feature = "ndarray-0_17")]

mod layouts;
mod ownership;
mod random;

use dlport_std::{ErrorKind, Refused, Tensor};

fn counting(shape: &[usize]) -> Tensor {
    Tensor::from_vec((0..shape.iter().product::<usize>() as i32).collect(), shape).unwrap()
}

/// The cause of a refusal, which must hand back the same tensor.
fn refusal<A: TryFrom<Tensor, Error = Refused<Tensor>>>(tensor: Tensor) -> ErrorKind {
    let before = (tensor.base_ptr(), tensor.layout(), tensor.to_string());
    let refused = A::try_from(tensor).err().expect("a refusal");
    let (kind, tensor) = (refused.error().kind(), refused.into_inner());
    assert_eq!(
        (tensor.base_ptr(), tensor.layout(), tensor.to_string()),
        before
    );
    kind
}
