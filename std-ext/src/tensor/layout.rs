//! A layout that is inline at ordinary ranks, and on the heap above them.

use std::sync::Arc;

use dlport::{Layout, capped};

use crate::TensorLayout;

#[derive(Clone)]
pub(super) enum AnyLayout {
    Inline(Layout),
    Large(Arc<TensorLayout>),
}

/// Evaluates an expression on a tensor's layout, at whichever rank cap it has.
macro_rules! with_layout {
    ($tensor:expr, |$layout:ident| $body:expr) => {
        match &$tensor.layout {
            $crate::tensor::AnyLayout::Inline($layout) => $body,
            $crate::tensor::AnyLayout::Large(large) => {
                let $layout = &**large;
                $body
            }
        }
    };
}
pub(super) use with_layout;

fn widen<const N: usize>(layout: &capped::Layout<N>) -> TensorLayout {
    layout.with_rank_cap().expect("no cap is higher")
}

impl<const N: usize> From<&capped::Layout<N>> for AnyLayout {
    #[inline]
    fn from(layout: &capped::Layout<N>) -> Self {
        layout
            .with_rank_cap()
            .map_or_else(|_| Self::Large(Arc::new(widen(layout))), Self::Inline)
    }
}

impl AnyLayout {
    pub(super) fn widened(&self) -> TensorLayout {
        match self {
            Self::Inline(layout) => widen(layout),
            Self::Large(layout) => TensorLayout::clone(layout),
        }
    }
}
