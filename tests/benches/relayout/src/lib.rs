//! Times dlport's copy beside its peers, checks every result, and prints the figures as JSON.

mod case;
mod onednn;
mod ours;
mod peers;
mod race;
mod random;
mod results;
mod small;
mod transposes;

use peers::OpenCv;
use race::Effort;
use results::Results;

/// The entry point for `run.py`. A wrong value aborts the process.
#[unsafe(no_mangle)]
extern "C" fn run(prepare: peers::Prepare, call: extern "C" fn(), brief: bool) {
    let effort = if brief { Effort::Brief } else { Effort::Full };
    let mut rows = transposes::rows(OpenCv { prepare, call }, effort);
    rows.push(small::row(effort));
    let (random, spread) = random::row(effort);
    rows.push(random);
    let results = Results {
        rows,
        spread,
        scaling: transposes::scaling(effort),
    };
    println!("{}", serde_json::to_string(&results).expect("plain data"));
}
