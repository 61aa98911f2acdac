//! Each lifetime and `Send` rule, as a program that must not compile.

#[test]
#[rustversion::attr(not(stable(1.95)), ignore = "the snapshots are Rust 1.95's")]
fn misuse_does_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/library/misuse/*.rs");
}
