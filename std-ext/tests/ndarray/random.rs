//! Random layouts, with ndarray's own slicing as the reference.

use dlport_std::ndarray_0_17::*;
use dlport_std::{ErrorKind, Tensor};
use ndarray::{Array, ArrayD, ArrayViewD, ArrayViewMutD, Axis, IxDyn, Slice};

use crate::{counting, refusal};

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.0 >> 33) as usize % bound
    }

    /// The same slices, flips and swaps, made by each crate on storage of its own.
    fn pair(&mut self) -> (ArrayD<i32>, Tensor) {
        let shape: Vec<usize> = (0..self.below(6)).map(|_| 1 + self.below(4)).collect();
        let mut tensor = counting(&shape);
        let mut array = Array::from_shape_vec(&*shape, tensor.to_vec().unwrap()).unwrap();
        for _ in 0..self.below(2 * shape.len() + 1) {
            let axis = self.below(shape.len());
            tensor = match self.below(3) {
                0 => {
                    let extent = array.shape()[axis];
                    let start = self.below(extent / 2 + 1);
                    let end = extent - self.below((extent - start).min(1) + 1);
                    let step = 1 + self.below(2);
                    let slice = Slice::from(start..end).step_by(step as isize);
                    array.slice_axis_inplace(Axis(axis), slice);
                    tensor.slice(axis, start..end, step)
                }
                1 => {
                    array.invert_axis(Axis(axis));
                    tensor.flip(axis)
                }
                _ => {
                    let mut order: Vec<usize> = (0..shape.len()).collect();
                    order.swap(axis, self.below(shape.len()));
                    array = array.permuted_axes(&*order);
                    tensor.permute(&order)
                }
            }
            .unwrap();
        }
        (array, tensor)
    }
}

fn addresses<'a>(elements: impl IntoIterator<Item = &'a i32>) -> Vec<*const i32> {
    elements.into_iter().map(|at| &raw const *at).collect()
}

#[test]
fn random_arrays_become_tensors_in_place() {
    let mut random = Random(1);
    for _ in 0..2000 {
        let (mut array, _) = random.pair();
        let (expected, places) = (array.clone(), addresses(&array));
        assert_eq!(
            addresses(from_array_view(&array.view()).unwrap().iter()),
            places
        );
        let mutable = from_array_view_mut(array.view_mut()).unwrap();
        assert_eq!(addresses(mutable.view().iter()), places);

        let mut tensor = Tensor::try_from(array).unwrap();
        assert_eq!(tensor.shape(), expected.shape());
        let view = tensor.view_mut::<i32>().unwrap();
        assert!(view.view().iter().eq(&expected));
        assert_eq!(addresses(view.view().iter()), places);
    }
}

#[test]
fn random_tensors_become_arrays_in_place() {
    let mut random = Random(2);
    let (mut moved_with_offset, mut refused) = (0, 0);
    for _ in 0..2000 {
        let (expected, mut tensor) = random.pair();
        let places = addresses(tensor.view::<i32>().unwrap().iter());
        let view = ArrayViewD::<i32>::try_from(&tensor).unwrap();
        assert_eq!((addresses(&view), view), (places.clone(), expected.view()));
        let view = ArrayViewMutD::<i32>::try_from(&mut tensor).unwrap();
        assert_eq!(addresses(&view), places);
        assert_eq!(copy_to_array::<i32, IxDyn>(&tensor).unwrap(), expected);

        let span = tensor.layout().byte_span();
        if span.start > 0 && span.len() > 4 * tensor.len() {
            assert_eq!(refusal::<ArrayD<i32>>(tensor), ErrorKind::NotVector);
            refused += 1;
        } else {
            let array = ArrayD::<i32>::try_from(tensor).unwrap();
            assert_eq!((addresses(&array), array), (places, expected));
            moved_with_offset += usize::from(span.start > 0);
        }
    }
    assert!(moved_with_offset > 20 && refused > 20);
}
