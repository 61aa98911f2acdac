//! Chains of view operations, against a model that lists where each element is.

#![no_main]

use dlport::{DType, Error, Layout, RawView, RawViewMut};
use dlport_fuzz::model::{Model, Op};
use dlport_fuzz::{Described, Input, noise, reached};
use fastrand::Rng;

/// The model takes time in proportion to the elements.
const MOST_ELEMENTS: usize = 128;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = &mut Input::new(bytes);
    let names = [
        "uint8",
        "int32",
        "uint8x3",
        "int4",
        "uint1",
        "int3x2",
        "int4_padded",
    ];
    let dtype: DType = input.pick(&names).parse().unwrap();
    // Vast strides have no memory behind them, and bring the arithmetic to its limits.
    let scale = if input.one_in(4) {
        1 << (44 + input.below(12))
    } else {
        1
    };
    let (mut layout, mut model) = draw_tensor(input, dtype, scale);
    let len = if scale == 1 {
        layout.byte_span().end
    } else {
        0
    };
    let memory = &*noise(len as usize, 0);
    let mut view = (scale == 1).then(|| RawView::from_bytes(memory, layout.clone()).unwrap());

    let mut granted = 0;
    for _ in 0..12 {
        if input.is_empty() {
            break;
        }
        let op = draw_op(input, &model.shape);
        let expected = model.apply(&op).filter(|next| {
            let first_bit = next
                .positions
                .first()
                .map_or(0, |&first| first % 8 * pitch(dtype));
            next.shape.len() <= 8 && first_bit % 8 == 0
        });
        let result = op.apply(&layout);
        assert_eq!(
            result.is_ok(),
            expected.is_some(),
            "{op:?} on {layout:?}: {result:?}"
        );
        if let Some(view) = &mut view {
            check_mutable(&op, &layout, &model, memory, result.as_ref().ok());
            let next = apply_shared(&op, view);
            assert_eq!(next.as_ref().map(RawView::layout), result.as_ref());
            *view = next.unwrap_or_else(|_| view.clone());
        }
        let (Ok(next), Some(expected)) = (result, expected) else {
            continue;
        };
        (layout, model) = (next, expected);
        let described = assert_matches(&layout, &model);
        if let Some(view) = &view {
            described.assert_reads(view, memory, 0);
        }
        granted += usize::from(model.positions.len() > 1);
        if granted == 6 {
            reached!("a chain of six");
        }
        if model.positions.len() > MOST_ELEMENTS || model.shape.iter().any(|&e| e > MOST_ELEMENTS) {
            break;
        }
    }
});

/// The bits from one element to the next.
fn pitch(dtype: DType) -> i64 {
    let packed = i64::from(dtype.bits()) * i64::from(dtype.lanes());
    dtype.size().map_or(packed, |size| size as i64 * 8)
}

/// A small tensor that starts on a byte, with no element below position 0.
fn draw_tensor(input: &mut Input<'_>, dtype: DType, scale: i64) -> (Layout, Model) {
    let (mut shape, mut strides, mut dense) = (Vec::new(), Vec::new(), 1);
    let (mut below, mut covered) = (0, 0);
    for _ in 0..input.below(5) {
        let extent = input.pick(&[2, 3, 4, 1, 2, 3, 4, 1, 5, 6, 8, 0]);
        let stride = match input.below(4) {
            _ if extent == 1 => input.edge(),
            0..3 => dense * scale,
            _ => i64::from(input.any::<i8>() / 4) * scale,
        };
        let reach = (extent as i64 - 1).max(0) * stride;
        let is_too_long = (covered + reach.abs()).checked_mul(8).is_none();
        if dense as usize * extent > MOST_ELEMENTS || is_too_long {
            break;
        }
        (below, covered) = (below - reach.min(0), covered + reach.abs());
        dense *= extent.max(1) as i64;
        shape.insert(0, extent);
        strides.insert(0, stride);
    }
    let first = (below + 7) / 8;
    let layout = Layout::new(dtype, &shape, &strides).unwrap();
    let layout = layout
        .with_byte_offset((first * pitch(dtype)) as isize)
        .unwrap();
    (layout, Model::strided(&shape, &strides, first * 8))
}

/// An operation that usually suits the shape, and now and then has an absurd argument.
fn draw_op(input: &mut Input<'_>, shape: &[usize]) -> Op {
    // A seed for each operation, so that a mutation changes one link of the chain.
    let mut op = Op::random(&mut Rng::with_seed(input.any::<u16>().into()), shape);
    if input.one_in(8) {
        let argument = match &mut op {
            Op::Slice {
                axis,
                start,
                end,
                step,
            } => [step, start, end, axis].into_iter().nth(input.below(4)),
            Op::Select { index, .. } => Some(index),
            Op::Flip(axis) | Op::Squeeze(axis) | Op::Unsqueeze(axis) => Some(axis),
            Op::Permute(order) => order.last_mut(),
            Op::Broadcast(_) | Op::Reshape(_) => None,
        };
        if let Some(argument) = argument {
            *argument = input.edge() as usize;
        }
    }
    op
}

/// Checks that the layout puts each element where the model has it, and describes it.
fn assert_matches(layout: &Layout, model: &Model) -> Described {
    assert_eq!(layout.shape(), model.shape);
    let described = Described::of(layout);
    described.assert_layout(layout);
    for (n, &position) in model.positions.iter().enumerate() {
        let (index, bit) = described.nth(n);
        assert_eq!(bit, i128::from(position) * described.pitch(), "{layout:?}");
        assert_eq!(
            layout.offset_of(&index),
            Ok((position - model.positions[0]) as isize)
        );
    }
    assert_eq!(layout.is_contiguous(), model.is_contiguous(), "{layout:?}");
    assert!(layout.may_overlap() || !model.overlaps(), "{layout:?}");
    described
}

macro_rules! apply {
    ($op:expr, $view:expr, |$shape:pat_param| $broadcast:expr) => {
        match *$op {
            Op::Slice {
                axis,
                start,
                end,
                step,
            } => $view.slice(axis, start..end, step),
            Op::Select { axis, index } => $view.select(axis, index),
            Op::Flip(axis) => $view.flip(axis),
            Op::Permute(ref order) => $view.permute(order),
            Op::Squeeze(axis) => $view.squeeze(axis),
            Op::Unsqueeze(axis) => $view.unsqueeze(axis),
            Op::Reshape(ref shape) => $view.reshape(shape),
            Op::Broadcast($shape) => $broadcast,
        }
    };
}

fn apply_shared<'a>(op: &Op, view: &RawView<'a>) -> Result<RawView<'a>, Error> {
    apply!(op, view, |ref shape| view.broadcast(shape))
}

/// A mutable view has no overlap, and follows its layout for as long as packed elements are dense.
fn check_mutable(op: &Op, layout: &Layout, model: &Model, memory: &[u8], next: Option<&Layout>) {
    let mut memory = memory.to_vec();
    let Ok(view) = RawViewMut::from_bytes(&mut memory, layout.clone()) else {
        return assert!(!model.is_contiguous());
    };
    assert!(!model.overlaps());
    let result = apply!(op, view, |_| return);
    let expected = next.filter(|next| !next.dtype().is_packed() || next.is_contiguous());
    assert_eq!(result.as_ref().ok().map(RawViewMut::layout), expected);
}
