//! Hands a tensor across an `extern "C"` boundary, changes its layout, and refuses a bad one.

use dlport_std::abi::DLManagedTensorVersioned;
use dlport_std::{Error, Tensor};

/// Takes a tensor over, as a function in another library would. Gives 0 if all went well.
///
/// # Safety
/// `pointer` must be a live tensor that the caller gives up.
unsafe extern "C" fn consume(pointer: *mut DLManagedTensorVersioned, sent_from: *const f32) -> i32 {
    // SAFETY: the caller's promise.
    match unsafe { Tensor::from_raw(pointer) }.and_then(|tensor| transpose(&tensor, sent_from)) {
        Ok(()) => 0,
        Err(error) => {
            println!("refused: {error}");
            -1
        }
    }
}

fn transpose(tensor: &Tensor, sent_from: *const f32) -> Result<(), Error> {
    let address = tensor.as_slice::<f32>()?.as_ptr();
    assert_eq!(address, sent_from);
    println!("received at {address:p}, the same address: {tensor:?}\n");

    let transposed = tensor.permute(&[1, 0])?;
    println!("transposed, without a copy: {transposed:?}\n");
    println!("copied to row-major: {:?}\n", transposed.to_contiguous()?);
    Ok(())
}

fn main() -> Result<(), Error> {
    let elements = vec![1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0];
    let address = elements.as_ptr();
    let tensor = Tensor::from_vec(elements, &[2, 3])?;
    println!("sent from   {address:p}");
    // SAFETY: the export is live, and we give it up.
    let status = unsafe { consume(tensor.to_versioned()?.into_raw(), address) };
    assert_eq!(status, 0);

    let malformed = tensor.to_versioned()?.into_raw();
    // SAFETY: the export is ours to spoil. A description that is not valid promises nothing.
    unsafe {
        (*malformed).dl_tensor.shape.add(1).write(-3);
        assert_eq!(consume(malformed, address), -1);
    }
    Ok(())
}
