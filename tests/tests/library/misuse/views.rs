use dlport::{Imported, View, ViewMut};
use dlport_std::Tensor;

fn view_outlives_its_slice() -> View<'static, u8> {
    let elements = vec![1u8];
    View::from_slice(&elements, &[1]).unwrap()
}

fn slice_outlives_its_import(tensor: Imported) -> u8 {
    let elements = tensor.as_slice::<u8>().unwrap();
    drop(tensor);
    elements[0]
}

fn read_while_writing(tensor: &mut Imported) {
    let mutable = tensor.view_mut::<u8>().unwrap();
    tensor.raw_view();
    drop(mutable);
}

fn clone_while_writing(tensor: &mut Tensor) {
    let mutable = tensor.view_mut::<u8>().unwrap();
    let _ = tensor.clone();
    drop(mutable);
}

fn whole_beside_its_halves(mut view: ViewMut<u8>) {
    let halves = view.reborrow().split_at(0, 1).unwrap();
    view.iter_mut();
    drop(halves);
}

fn whole_beside_its_part(mut view: ViewMut<u8>) {
    let part = view.flip(0).unwrap();
    view.iter_mut();
    drop(part);
}

fn two_references_to_one_element(mut view: ViewMut<u8>) {
    let first = view.get_mut(&[0]).unwrap();
    *view.get_mut(&[0]).unwrap() = *first + 1;
    *first = 0;
}

fn dl_tensor_escapes_its_scope(view: View<u8>) {
    let _ = view.with_dl_tensor(|tensor| tensor);
}

fn main() {}
