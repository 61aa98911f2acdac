//! Layouts and their operations.

use core::ops::Bound;

use dlport::Layout;

use crate::{any, calls};

pub fn call() {
    let layout: &Layout = any();
    calls! {
        Layout::new(any(), any(), any());
        Layout::row_major(any(), any());
        Layout::column_major(any(), any());
        layout.with_byte_offset(any());
        layout.with_rank_cap::<4>();
        (layout.clone(), layout == any::<&Layout>());
        (layout.dtype(), layout.rank(), layout.shape(), layout.strides());
        (layout.byte_offset(), layout.byte_span(), layout.len(), layout.is_empty());
        (layout.is_contiguous(), layout.may_overlap());
        (layout.byte_len(), layout.check_writable());
        layout.offset_of(any());
        layout.check_fits(any());
        layout.slice(any(), any::<(Bound<usize>, Bound<usize>)>(), any());
        layout.select(any(), any());
        layout.flip(any());
        layout.permute(any());
        layout.broadcast(any());
        layout.squeeze(any());
        layout.unsqueeze(any());
        layout.reshape(any());
    }
}
