//! A view that is inline at ordinary ranks, and on the heap above them.

use std::{any::Any, sync::Arc};

use dlport::{Raw, capped};

use crate::TensorView;

/// The most axes that stay inline. With more, each move of a tensor becomes a call to `memcpy`.
pub(super) const INLINE_RANK: usize = 6;

type InlineView = capped::View<'static, Raw, INLINE_RANK>;

/// Its lifetime stands for that of a tensor's storage, and is shortened before a view is given out.
#[derive(Clone)]
pub(super) enum AnyView {
    Inline(InlineView),
    Large(Arc<TensorView<'static, Raw>>),
}

/// Evaluates an expression on a tensor's view, at whichever rank cap it has.
macro_rules! with_view {
    ($tensor:expr, |$view:ident| $body:expr) => {
        match &$tensor.view {
            $crate::tensor::AnyView::Inline($view) => $body,
            $crate::tensor::AnyView::Large(large) => {
                let $view = &**large;
                $body
            }
        }
    };
}
pub(super) use with_view;

pub(super) fn widen<'a, const N: usize>(view: &capped::View<'a, Raw, N>) -> TensorView<'a, Raw> {
    view.with_rank_cap().expect("no cap is higher")
}

impl AnyView {
    #[inline]
    pub(super) fn new<const N: usize>(view: capped::View<'static, Raw, N>) -> Self {
        // A view that has the inline cap already is copied as one block.
        match (&view as &dyn Any).downcast_ref::<InlineView>() {
            Some(inline) => Self::Inline(inline.clone()),
            None => view
                .with_rank_cap()
                .map_or_else(|_| Self::Large(Arc::new(widen(&view))), Self::Inline),
        }
    }
}
