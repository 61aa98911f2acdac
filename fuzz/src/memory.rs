//! Memory in which AddressSanitizer sees every stray access.

/// An allocation of exactly `len` bytes, in which a byte from the wrong place is likely to differ.
pub fn noise(len: usize, seed: u64) -> Box<[u8]> {
    let mut bytes = vec![0; len].into_boxed_slice();
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

unsafe extern "C" {
    safe fn __asan_poison_memory_region(start: *const u8, len: usize);
    safe fn __asan_unpoison_memory_region(start: *const u8, len: usize);
}

/// Makes any access to these bytes a finding.
pub fn poison(bytes: &[u8]) {
    __asan_poison_memory_region(bytes.as_ptr(), bytes.len());
}

/// Allows access to these bytes again, and to as many as 7 before them.
pub fn unpoison(bytes: &[u8]) {
    __asan_unpoison_memory_region(bytes.as_ptr(), bytes.len());
}
