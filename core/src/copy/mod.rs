//! Copies from any layout to any layout.

mod plain;

use crate::Error;
use crate::view::{View, ViewMut};

impl<T, const N: usize> ViewMut<'_, T, N> {
    /// Copies each element of `source` to the same index here, at any alignment, without allocating.
    ///
    /// ```
    /// use dlport::{View, ViewMut};
    ///
    /// let pixels = [1u8, 2, 3, 4, 5, 6];
    /// let mut planes = [0u8; 6];
    /// let source = View::from_slice(&pixels, &[2, 3])?.permute(&[1, 0])?;
    /// ViewMut::from_slice(&mut planes, &[3, 2])?.copy_from(&source)?;
    /// assert_eq!(planes, [1, 4, 2, 5, 3, 6]);
    /// # Ok::<(), dlport::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the dtypes or shapes differ, either side is not host-readable, or this view is of `bool`s
    /// and the source has an invalid one. Nothing has been written then.
    pub fn copy_from<S, const M: usize>(&mut self, source: &View<'_, S, M>) -> Result<(), Error> {
        let (to, from) = (self.place(), source.place());
        from.layout.check_dtype(to.layout.dtype())?;
        from.layout
            .check_shape(to.layout.shape().iter().copied().map(Some))?;
        to.check_host()?;
        from.check_host()?;
        if self.holds_bools() {
            // SAFETY: the source has our dtype, and its view lets us read it.
            unsafe { from.check_bools(usize::MAX) }?;
        }
        // SAFETY: dtypes and shapes match, and both are on the host. The mutable view makes its
        // elements ours alone, so the source shares none, and it is contiguous if packed.
        unsafe { plain::copy(to, from) };
        Ok(())
    }
}
