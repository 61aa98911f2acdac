use dlport::{Abi, Buffer, Flags, Managed, abi::DLTensor};

fn elements_through_a_bound<B: Buffer>(mut buffer: B) {
    buffer.elements();
}

fn struct_through_a_bound<A: Abi>(tensor: DLTensor, deleter: unsafe extern "C" fn(*mut A)) -> A {
    A::new(tensor, Flags::empty(), std::ptr::null_mut(), deleter)
}

fn owner_through_a_bound<A: Abi>(managed: Managed<A>) {
    let _ = A::erase(managed);
}

fn main() {}
