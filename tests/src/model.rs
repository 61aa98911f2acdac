//! A brute-force model of a tensor: the list of its elements' positions, with no strides at all.

use dlport::{Error, capped::Layout};
use fastrand::Rng;

/// One view operation.
#[derive(Clone, Debug)]
pub enum Op {
    Slice {
        axis: usize,
        start: usize,
        end: usize,
        step: usize,
    },
    Select {
        axis: usize,
        index: usize,
    },
    Flip(usize),
    Permute(Vec<usize>),
    Broadcast(Vec<usize>),
    Squeeze(usize),
    Unsqueeze(usize),
    Reshape(Vec<usize>),
}

impl Op {
    /// An operation that usually suits `shape`, and now and then does not.
    pub fn random(rng: &mut Rng, shape: &[usize]) -> Self {
        let slack = usize::from(rng.u8(..10) == 0);
        let axis = rng.usize(..shape.len().max(1) + slack);
        let extent = shape.get(axis).copied().unwrap_or(1);
        match rng.u8(..9) {
            0 | 1 => {
                let start = rng.usize(..=extent / 2 + slack);
                let end = rng.usize(extent / 2..=extent + slack);
                Self::Slice {
                    axis,
                    start,
                    end,
                    step: rng.usize(1 - slack..4),
                }
            }
            2 => Self::Select {
                axis,
                index: rng.usize(..extent.max(1) + slack),
            },
            3 => Self::Flip(axis),
            4 => {
                let mut order: Vec<_> = (0..shape.len())
                    .map(|axis| axis + rng.usize(..=slack))
                    .collect();
                rng.shuffle(&mut order);
                Self::Permute(order)
            }
            5 => {
                let mut wider = vec![2; rng.usize(..2)];
                wider.extend(shape.iter().map(|&old| {
                    if old == 1 {
                        rng.usize(..4)
                    } else {
                        old + slack
                    }
                }));
                Self::Broadcast(wider)
            }
            6 if rng.bool() => Self::Squeeze(axis),
            6 => Self::Unsqueeze(rng.usize(..=shape.len() + slack)),
            _ => {
                let mut left = shape.iter().product::<usize>() + slack;
                let mut factors = Vec::new();
                for factor in (0..rng.u8(..5)).map(|_| rng.usize(1..5)) {
                    if left % factor == 0 {
                        factors.push(factor);
                        left /= factor;
                    }
                }
                factors.push(left);
                rng.shuffle(&mut factors);
                Self::Reshape(factors)
            }
        }
    }

    /// What the library makes of it.
    pub fn apply<const N: usize>(&self, layout: &Layout<N>) -> Result<Layout<N>, Error> {
        match *self {
            Self::Slice {
                axis,
                start,
                end,
                step,
            } => layout.slice(axis, start..end, step),
            Self::Select { axis, index } => layout.select(axis, index),
            Self::Flip(axis) => layout.flip(axis),
            Self::Permute(ref order) => layout.permute(order),
            Self::Broadcast(ref shape) => layout.broadcast(shape),
            Self::Squeeze(axis) => layout.squeeze(axis),
            Self::Unsqueeze(axis) => layout.unsqueeze(axis),
            Self::Reshape(ref shape) => layout.reshape(shape),
        }
    }
}

/// Every index of a shape, in row-major order.
pub fn indices(shape: &[usize]) -> Vec<Vec<usize>> {
    shape.iter().fold(vec![Vec::new()], |prefixes, &extent| {
        (prefixes.iter())
            .flat_map(|prefix| (0..extent).map(move |last| [prefix, &[last][..]].concat()))
            .collect()
    })
}

/// Where strides put each element. In 128 bits, since strides that are a guess may reach anywhere.
fn positions(shape: &[usize], strides: &[i64], first: i64) -> impl Iterator<Item = i128> {
    indices(shape).into_iter().map(move |index| {
        let steps = index.iter().zip(strides);
        steps.fold(first.into(), |sum, (&i, &stride)| {
            sum + i as i128 * i128::from(stride)
        })
    })
}

/// A shape, and where each element is, in elements and in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub shape: Vec<usize>,
    pub positions: Vec<i64>,
}

impl Model {
    /// The tensor that these strides describe, with element 0 at `first`.
    pub fn strided(shape: &[usize], strides: &[i64], first: i64) -> Self {
        let narrow = |position| i64::try_from(position).expect("a position fits i64");
        Self {
            shape: shape.to_vec(),
            positions: positions(shape, strides, first).map(narrow).collect(),
        }
    }

    /// A tensor of `shape`, each of whose elements is ours at the index that `source` gives.
    fn gather(&self, shape: Vec<usize>, source: impl Fn(Vec<usize>) -> Vec<usize>) -> Self {
        let at = |index: Vec<usize>| {
            self.positions[index
                .iter()
                .zip(&self.shape)
                .fold(0, |n, (i, extent)| n * extent + i)]
        };
        Self {
            positions: indices(&shape).into_iter().map(source).map(at).collect(),
            shape,
        }
    }

    /// Keeps the listed indices of one axis.
    fn take(&self, axis: usize, kept: &[usize]) -> Self {
        let mut shape = self.shape.clone();
        shape[axis] = kept.len();
        self.gather(shape, |mut index| {
            index[axis] = kept[index[axis]];
            index
        })
    }

    /// The result of an operation, or `None` if it must be refused.
    pub fn apply(&self, op: &Op) -> Option<Self> {
        let extent = |axis: usize| self.shape.get(axis).copied();
        let rank = self.shape.len();
        match *op {
            Op::Slice {
                axis,
                start,
                end,
                step,
            } => (step > 0 && start <= end && end <= extent(axis)?)
                .then(|| self.take(axis, &(start..end).step_by(step).collect::<Vec<_>>())),
            Op::Select { axis, index } => (index < extent(axis)?)
                .then(|| self.take(axis, &[index]))?
                .apply(&Op::Squeeze(axis)),
            Op::Flip(axis) => Some(self.take(axis, &(0..extent(axis)?).rev().collect::<Vec<_>>())),
            Op::Permute(ref order) => {
                let inverse: Vec<_> = (0..rank)
                    .map(|axis| order.iter().position(|&old| old == axis))
                    .collect::<Option<_>>()?;
                let shape = order
                    .iter()
                    .map(|&axis| extent(axis))
                    .collect::<Option<_>>()?;
                Some(self.gather(shape, |index| {
                    inverse.iter().map(|&new| index[new]).collect()
                }))
            }
            Op::Broadcast(ref shape) => {
                let added = shape.len().checked_sub(rank)?;
                (self
                    .shape
                    .iter()
                    .zip(&shape[added..])
                    .all(|(&old, &new)| old == new || old == 1))
                .then(|| {
                    self.gather(shape.clone(), |index| {
                        index[added..]
                            .iter()
                            .zip(&self.shape)
                            .map(|(i, extent)| i % extent)
                            .collect()
                    })
                })
            }
            Op::Squeeze(axis) => (extent(axis)? == 1)
                .then(|| self.reshaped([&self.shape[..axis], &self.shape[axis + 1..]].concat())),
            Op::Unsqueeze(axis) => (axis <= rank)
                .then(|| self.reshaped([&self.shape[..axis], &[1], &self.shape[axis..]].concat())),
            Op::Reshape(ref shape) => (shape.iter().product::<usize>() == self.positions.len())
                .then(|| self.reshaped(shape.clone()))
                .filter(Self::has_strides),
        }
    }

    fn reshaped(&self, shape: Vec<usize>) -> Self {
        Self {
            shape,
            positions: self.positions.clone(),
        }
    }

    /// Whether any strides give these positions.
    fn has_strides(&self) -> bool {
        let Some(&first) = self.positions.first() else {
            return true;
        };
        let strides: Vec<_> = (1..=self.shape.len())
            .map(|axis| {
                self.positions
                    .get(self.shape[axis..].iter().product::<usize>())
                    .map_or(0, |next| next - first)
            })
            .collect();
        positions(&self.shape, &strides, first).eq(self.positions.iter().map(|&at| i128::from(at)))
    }

    /// Whether the elements follow one another with no gap.
    pub fn is_contiguous(&self) -> bool {
        self.positions.windows(2).all(|pair| pair[1] == pair[0] + 1)
    }

    /// Whether two elements are in the same place.
    pub fn overlaps(&self) -> bool {
        self.positions
            .iter()
            .collect::<std::collections::HashSet<_>>()
            .len()
            < self.positions.len()
    }
}
