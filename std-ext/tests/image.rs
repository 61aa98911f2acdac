//! The `image` adapter, against that crate's own indexing.

#![cfg(feature = "image-0_25")]

use std::sync::Arc;

use dlport_std::image_0_25::*;
use dlport_std::{DType, ErrorKind, Refused, Tensor};
use image::flat::{FlatSamples, SampleLayout};
use image::{
    ColorType, DynamicImage, GenericImageView, GrayImage, ImageBuffer, Luma, Rgb, RgbImage,
};

/// Three wide and two high, with samples that count up.
fn photo() -> RgbImage {
    RgbImage::from_raw(3, 2, (0..18).collect()).unwrap()
}

fn bytes(shape: &[usize]) -> Tensor {
    Tensor::from_vec((0..shape.iter().product::<usize>() as u8).collect(), shape).unwrap()
}

/// The cause of a refusal, and the tensor, which must still hold its elements.
fn refused<I: TryFrom<Tensor, Error = Refused<Tensor>>>(tensor: Tensor) -> String {
    let before = format!("{tensor:?} at {:?}", tensor.base_ptr());
    let refused = I::try_from(tensor).err().expect("a refusal");
    let (message, tensor) = (refused.to_string(), refused.into_inner());
    assert_eq!(format!("{tensor:?} at {:?}", tensor.base_ptr()), before);
    message
}

#[test]
fn a_buffer_goes_there_and_back_in_place() {
    let image = photo();
    let address = image.as_ptr();
    let mut tensor = Tensor::from(image);
    assert_eq!(
        (tensor.shape(), tensor.dtype()),
        (&[2, 3, 3][..], DType::U8)
    );
    assert_eq!(
        tensor.view::<u8>().unwrap().get(&[1, 2, 0]).unwrap(),
        &photo()[(2, 1)][0]
    );

    let borrowed = ImageBuffer::<Rgb<u8>, &[u8]>::try_from(&tensor).unwrap();
    assert_eq!(
        (borrowed.as_ptr(), borrowed.dimensions()),
        (address, (3, 2))
    );
    let mut borrowed = ImageBuffer::<Rgb<u8>, &mut [u8]>::try_from(&mut tensor).unwrap();
    borrowed.put_pixel(0, 1, Rgb([7; 3]));

    let back = RgbImage::try_from(tensor).unwrap();
    assert_eq!((back.as_ptr(), back[(0, 1)]), (address, Rgb([7; 3])));
}

#[test]
fn spare_samples_and_empty_images_convert() {
    let tensor = Tensor::from(GrayImage::from_raw(2, 1, vec![1, 2, 3]).unwrap());
    assert_eq!(tensor.as_slice::<u8>().unwrap(), [1, 2]);
    let empty = Tensor::from(RgbImage::new(0, 5));
    assert_eq!(
        FlatSamples::<&[u8]>::try_from(&empty).unwrap().bounds(),
        (3, 0, 5)
    );
    assert_eq!(RgbImage::try_from(empty).unwrap().dimensions(), (0, 5));
}

#[test]
fn rank_two_is_one_channel() {
    assert_eq!(
        GrayImage::try_from(bytes(&[2, 3])).unwrap()[(2, 1)],
        Luma([5])
    );
    let columns = bytes(&[2, 3]).permute(&[1, 0]).unwrap();
    let samples = FlatSamples::<&[u8]>::try_from(&columns).unwrap();
    assert_eq!(
        samples.as_view::<Luma<u8>>().unwrap().get_pixel(1, 2),
        Luma([5])
    );
}

#[test]
fn every_dynamic_image_goes_there_and_back_in_place() {
    use ColorType::*;
    for color in [
        L8, La8, Rgb8, Rgba8, L16, La16, Rgb16, Rgba16, Rgb32F, Rgba32F,
    ] {
        let mut image = DynamicImage::new(3, 2, color);
        image.invert();
        let (expected, address) = (image.clone(), image.as_bytes().as_ptr());
        let tensor = Tensor::try_from(image).unwrap();
        assert_eq!(tensor.shape(), [2, 3, color.channel_count().into()]);
        assert_eq!(tensor.raw_view().as_bytes().unwrap(), expected.as_bytes());
        let back = DynamicImage::try_from(tensor).unwrap();
        assert_eq!((back.as_bytes().as_ptr(), back), (address, expected));
    }
}

#[test]
fn what_is_no_image_is_handed_back() {
    let zeros = |dtype, shape: &[usize]| Tensor::zeros(dtype, shape).unwrap();
    let photo = || Tensor::from(photo());
    let shared = photo();
    let cases = [
        (bytes(&[6]), "expected rank 3, found 1"),
        (bytes(&[1, 1, 4]), "expected extent 3 on axis 2, found 4"),
        (zeros(DType::U8, &[1, 1, 259]), "extent 259 on axis 2"),
        #[cfg(target_pointer_width = "64")]
        (
            zeros(DType::U8, &[0, 1 << 32, 3]),
            "extent 4294967296 on axis 1",
        ),
        (
            zeros(DType::U16, &[1, 1, 3]),
            "expected uint8, found uint16",
        ),
        (photo().flip(0).unwrap(), "not contiguous: axis 0"),
        (photo().slice(0, 1.., 1).unwrap(), "do not start a vector"),
        (zeros(DType::U8, &[1, 1, 3]), "do not start a vector"),
        (shared.clone(), "memory is shared"),
    ];
    for (tensor, expected) in cases {
        let message = refused::<RgbImage>(tensor);
        assert!(message.contains(expected), "{message}");
    }
    assert!(refused::<DynamicImage>(zeros(DType::F32, &[1, 1])).contains("found 1"));
    assert!(refused::<DynamicImage>(zeros(DType::I8, &[1, 1])).contains("int8"));
    assert!(refused::<DynamicImage>(bytes(&[1])).contains("rank"));
    let refusal = ImageBuffer::<Rgb<u8>, &mut [u8]>::try_from(&mut shared.clone()).unwrap_err();
    assert_eq!(refusal.kind(), Some(ErrorKind::NotExclusive));
}

#[test]
fn a_copy_takes_any_layout() {
    let mirrored = Tensor::from(photo()).flip(1).unwrap();
    let copy = copy_to_image::<Rgb<u8>>(&mirrored).unwrap();
    assert_eq!(copy, image::imageops::flip_horizontal(&photo()));
    assert!(copy_to_image::<Luma<u8>>(&mirrored).is_err());
}

#[test]
fn dense_samples_in_every_order_are_lent_and_moved_in_place() {
    let orders = [
        [0, 1, 2],
        [0, 2, 1],
        [1, 0, 2],
        [1, 2, 0],
        [2, 0, 1],
        [2, 1, 0],
    ];
    for shape in [[2, 3, 4], [1, 3, 4], [2, 1, 4], [2, 3, 1], [1, 1, 2]] {
        for order in orders {
            let mut tensor = bytes(&shape).permute(&order).unwrap();
            let places: Vec<*const u8> =
                (tensor.view::<u8>().unwrap().iter().map(std::ptr::from_ref)).collect();
            let check = |flat: FlatSamples<&[u8]>| {
                let (channels, width, height) = flat.bounds();
                let pixels = (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
                let found = pixels.flat_map(|(x, y)| (0..channels).map(move |c| (c, x, y)));
                let found =
                    found.map(|(c, x, y)| std::ptr::from_ref(flat.get_sample(c, x, y).unwrap()));
                assert_eq!(found.collect::<Vec<_>>(), places);
                assert!(!flat.has_aliased_samples());
                let back = from_flat_samples(&flat).unwrap();
                assert!(back.iter().map(std::ptr::from_ref).eq(places.clone()));
            };
            check((&tensor).try_into().unwrap());
            check(
                FlatSamples::<&mut [u8]>::try_from(&mut tensor)
                    .unwrap()
                    .as_ref(),
            );
            check(FlatSamples::<Vec<u8>>::try_from(tensor).unwrap().as_ref());
        }
    }
}

#[test]
fn gaps_can_be_owned_but_never_borrowed() {
    let mut cropped = Tensor::from(photo()).slice(1, ..2, 1).unwrap();
    let kind = ErrorKind::NotContiguous { axis: 0, stride: 9 };
    assert_eq!(
        FlatSamples::<&[u8]>::try_from(&cropped).unwrap_err().kind(),
        Some(kind)
    );
    let refusal = to_flat_samples_mut(cropped.view_mut::<u8>().unwrap()).unwrap_err();
    assert_eq!(refusal.error().kind(), kind);
    assert_eq!(refusal.into_inner().shape(), [2, 2, 3]);

    let owned = FlatSamples::<Vec<u8>>::try_from(cropped).unwrap();
    assert_eq!(
        owned.as_view::<Rgb<u8>>().unwrap().get_pixel(1, 1),
        photo()[(1, 1)]
    );
    let address = owned.samples.as_ptr();
    let back = Tensor::try_from(owned).unwrap();
    assert_eq!(
        (back.base_ptr(), back.strides()),
        (address.cast(), &[9, 3, 1][..])
    );

    let mirrored = Tensor::from(photo()).flip(1).unwrap();
    assert!(FlatSamples::<&[u8]>::try_from(&mirrored).is_err());
    assert!(refused::<FlatSamples<Vec<u8>>>(mirrored).contains("stride -3"));
}

#[test]
fn a_false_sample_layout_hands_the_samples_back() {
    let packed = SampleLayout::row_major_packed(3, 3, 2);
    for (height_stride, expected) in [(10, "buffer of 18"), (usize::MAX, "overflows")] {
        let mut flat = photo().into_flat_samples();
        flat.layout = SampleLayout {
            height_stride,
            ..packed
        };
        assert!(from_flat_samples(&flat.as_ref()).is_err());
        assert_eq!(
            from_flat_samples_mut(flat.as_mut())
                .unwrap_err()
                .into_inner()
                .samples
                .len(),
            18
        );
        let refusal = Tensor::try_from(flat).unwrap_err();
        assert!(refusal.to_string().contains(expected), "{refusal}");
        assert_eq!(refusal.into_inner().samples, photo().into_raw());
    }
}

#[test]
fn aliased_samples_are_read_only() {
    let grey = FlatSamples::with_monocolor(&Rgb([1u8, 2, 3]), 2, 1);
    assert!(
        from_flat_samples(&grey)
            .unwrap()
            .iter()
            .eq(&[1, 2, 3, 1, 2, 3])
    );
    let mut owned = grey.to_vec();
    let kind = ErrorKind::Overlap { axis: 1, stride: 0 };
    assert_eq!(
        from_flat_samples_mut(owned.as_mut())
            .unwrap_err()
            .error()
            .kind(),
        kind
    );
    let mut tensor = Tensor::try_from(owned).unwrap();
    assert_eq!(tensor.view_mut::<u8>().unwrap_err().kind(), Some(kind));
}

#[test]
fn any_container_lends_its_samples() {
    let shared = ImageBuffer::<Luma<u8>, Arc<[u8]>>::from_raw(2, 1, Arc::new([4, 5])).unwrap();
    let view = from_flat_samples(&shared.as_flat_samples()).unwrap();
    assert_eq!(view.as_slice().unwrap().as_ptr(), shared.as_ptr());
    let back = to_flat_samples(&view)
        .unwrap()
        .try_into_buffer::<Luma<u8>>();
    assert_eq!(back.unwrap()[(1, 0)], Luma([5]));

    let mut image = photo();
    let mut view = from_flat_samples_mut(image.as_flat_samples_mut()).unwrap();
    *view.get_mut(&[1, 0, 2]).unwrap() = 99;
    assert_eq!(image[(0, 1)][2], 99);
}
