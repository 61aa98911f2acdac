//! The Rust types that a tensor can hold.

use super::{DType, DTypeCode};

/// A Rust type that is one element of a dtype. An array is one element with that many lanes.
///
/// ```
/// use dlport::{DType, DTypeCode, Element};
///
/// #[derive(Clone, Copy)]
/// #[repr(transparent)]
/// struct Fp8(u8);
///
/// // SAFETY: one byte, of which every value is valid.
/// unsafe impl Element for Fp8 {
///     const DTYPE: DType = match DType::new(DTypeCode::Float8E4M3Fn, 8, 1) {
///         Ok(dtype) => dtype,
///         Err(_) => panic!("not a dtype"),
///     };
/// }
///
/// assert_eq!(<[Fp8; 4]>::DTYPE.to_string(), "float8_e4m3fnx4");
/// ```
///
/// # Safety
/// The type has no padding, pointers or interior mutability. Every bit pattern is a valid value,
/// except under code [`Bool`](DTypeCode::Bool): there the values are exactly the patterns in which
/// each byte is 0 or 1.
///
/// A type whose size is not its dtype's fails to compile where it is viewed or exported:
///
/// ```compile_fail,E0080
/// #[derive(Clone, Copy)]
/// struct Nothing;
///
/// // SAFETY: it has no bits at all.
/// unsafe impl dlport::Element for Nothing {
///     const DTYPE: dlport::DType = dlport::DType::U8;
/// }
///
/// let _ = dlport::View::from_slice(&[Nothing], &[1]);
/// ```
///
/// So does an array of more lanes than a dtype can have:
///
/// ```compile_fail,E0080
/// let _ = <[u8; 65537] as dlport::Element>::DTYPE;
/// ```
pub unsafe trait Element: Copy + Send + Sync + 'static {
    /// The dtype of this type.
    const DTYPE: DType;
}

impl DType {
    /// The dtype of `T`, known to have `T`'s size.
    #[inline]
    pub(crate) const fn of<T: Element>() -> Self {
        const {
            assert!(
                matches!(T::DTYPE.size(), Some(size) if size == size_of::<T>()),
                "an Element must have the size of its dtype"
            );
            T::DTYPE
        }
    }

    /// For constants only, where a failure stops the build.
    #[allow(clippy::panic)]
    const fn at_compile_time(code: DTypeCode, bits: u8, lanes: usize) -> Self {
        match Self::new(code, bits, lanes as u16) {
            Ok(dtype) if dtype.lanes() as usize == lanes => dtype,
            _ => panic!("an element has 1 to 32767 lanes"),
        }
    }
}

macro_rules! elements {
    ($($type:ty = $code:ident $bits:literal),* $(,)?) => {$(
        // SAFETY: each is a number or a `repr(C)` pair of like numbers, so it has no padding and
        // no invalid pattern, or it is `bool` under the code that allows for its two values.
        unsafe impl Element for $type {
            const DTYPE: DType = DType::at_compile_time(DTypeCode::$code, $bits, 1);
        }
    )*};
}

elements!(i8 = Int 8, i16 = Int 16, i32 = Int 32, i64 = Int 64, i128 = Int 128);
elements!(u8 = UInt 8, u16 = UInt 16, u32 = UInt 32, u64 = UInt 64, u128 = UInt 128);
elements!(f32 = Float 32, f64 = Float 64, bool = Bool 8);
#[cfg(feature = "half")]
elements!(half::f16 = Float 16, half::bf16 = BFloat 16);
#[cfg(feature = "num-complex")]
elements!(num_complex::Complex<f32> = Complex 64, num_complex::Complex<f64> = Complex 128);
#[cfg(all(feature = "half", feature = "num-complex"))]
elements!(
    num_complex::Complex<half::f16> = Complex 32,
    num_complex::Complex<half::bf16> = BComplex 32,
);

// SAFETY: an array adds no padding, and keeps the code that says which patterns are valid.
unsafe impl<T: Element, const LANES: usize> Element for [T; LANES] {
    const DTYPE: DType = {
        assert!(!T::DTYPE.is_padded(), "lanes cannot be padded one by one");
        let lanes = LANES.saturating_mul(T::DTYPE.lanes() as usize);
        DType::at_compile_time(T::DTYPE.code(), T::DTYPE.bits(), lanes)
    };
}
