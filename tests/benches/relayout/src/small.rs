//! The row where planning is most of the cost.

use ndarray::{Ix4, IxDyn};

use crate::{
    case::Case,
    ours, peers,
    race::{Contender, Effort, geometric_mean, race},
    results::Row,
};

/// The geometric mean over every order of the axes but the source's own.
pub fn row(effort: Effort) -> Row {
    let contenders: [(&str, Contender<'_>); 4] = [
        ("dlport", &ours::copy),
        ("ndarray", &peers::ndarray::<f32, IxDyn>),
        ("ndarray, static rank", &peers::ndarray::<f32, Ix4>),
        ("strided-perm", &peers::strided_perm::<f32>),
    ];
    let races: Vec<_> = (0..256)
        .map(|digits| [digits / 64, digits / 16 % 4, digits / 4 % 4, digits % 4])
        .filter(|axes| (0..4).all(|axis| axes.contains(&axis)) && !axes.is_sorted())
        .map(|axes| Case::dense(4, &[2, 3, 4, 5]).permuted(&axes))
        .map(|case| race(&case, &contenders.map(|(_, run)| run), effort, 10))
        .collect();
    let mean = |index: usize| geometric_mean(races.iter().map(|(_, rates)| rates[index]));
    Row {
        name: "small_copy".into(),
        work: "2×3×4×5 f32, all 23 permutations".into(),
        ours: mean(0),
        memcpy: geometric_mean(races.iter().map(|&(memcpy, _)| memcpy)),
        peers: (1..contenders.len())
            .map(|index| (contenders[index].0.into(), mean(index)))
            .collect(),
    }
}
