//! The register save and restore routines that size-optimised Hexagon code calls.
//!
//! The Hexagon SDK's runtime has them and Rust's `compiler_builtins` does not. The compiler keeps
//! the pairs r17:16 to r27:26 at descending addresses below the frame pointer.

#![no_std]
#![feature(asm_experimental_arch)]

/// A routine in a section of its own, so that the linker drops it when nothing calls it.
macro_rules! routine {
    ($name:expr, $($line:expr),*) => {
        core::arch::global_asm!(
            concat!(".section .text.", $name, ",\"ax\",@progbits"),
            concat!(".globl ", $name),
            concat!(".hidden ", $name),
            concat!(".type ", $name, ",@function"),
            ".p2align 2",
            concat!($name, ":"),
            $($line,)*
            options(raw),
        );
    };
}

/// The three routines that end at each register, from the highest down.
macro_rules! routines {
    () => {};
    (($last:literal, $pair:literal, $depth:literal) $(($high:literal, $pairs:literal, $depths:literal))*) => {
        routine!(
            concat!("__save_r16_through_", $last),
            concat!("memd(r30+#-", $depth, ") = ", $pair),
            $(concat!("memd(r30+#-", $depths, ") = ", $pairs),)*
            "jumpr r31"
        );
        routine!(
            concat!("__restore_r16_through_", $last, "_and_deallocframe"),
            concat!($pair, " = memd(r30+#-", $depth, ")"),
            $(concat!($pairs, " = memd(r30+#-", $depths, ")"),)*
            "dealloc_return"
        );
        routine!(
            concat!("__restore_r16_through_", $last, "_and_deallocframe_before_tailcall"),
            concat!($pair, " = memd(r30+#-", $depth, ")"),
            $(concat!($pairs, " = memd(r30+#-", $depths, ")"),)*
            // One packet, so the jump reads the link register from before the frame is popped.
            "{ deallocframe; jumpr r31 }"
        );
        routines!($(($high, $pairs, $depths))*);
    };
}

routines! {
    ("r27", "r27:26", 48)
    ("r25", "r25:24", 40)
    ("r23", "r23:22", 32)
    ("r21", "r21:20", 24)
    ("r19", "r19:18", 16)
    ("r17", "r17:16", 8)
}
