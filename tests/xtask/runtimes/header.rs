//! Writes a binding's declarations as C assertions, and compiles them against the real header.

use std::{fmt::Display, fs, path::Path};

use anyhow::Result;
use dlport_tests::tools;
use xshell::cmd;

/// A C source file of static assertions.
pub struct Assertions(String);

impl Assertions {
    pub fn about(header: &str) -> Self {
        Self(format!(
            "#include <stddef.h>\n#include <stdint.h>\n#include <{header}>\n"
        ))
    }

    pub fn equal(&mut self, expression: &str, value: impl Display) {
        self.0 += &format!("_Static_assert(({expression}) == {value}, \"{expression}\");\n");
    }

    /// `rust` is the source text of a Rust type.
    pub fn has_type(&mut self, expression: &str, rust: &str) {
        let ours = c_type(&rust.split_whitespace().collect::<String>());
        let same = format!("__builtin_types_compatible_p(__typeof__({expression}), {ours})");
        self.equal(&same, 1);
    }

    pub fn layout<T>(&mut self, name: &str) {
        self.equal(&format!("sizeof({name})"), size_of::<T>());
        self.equal(&format!("_Alignof({name})"), align_of::<T>());
    }

    pub fn field<T>(&mut self, owner: &str, name: &str, offset: usize, rust: &str) {
        let name = name.trim_start_matches("r#");
        let field = format!("(({owner} *)0)->{name}");
        self.equal(&format!("offsetof({owner}, {name})"), offset);
        self.equal(&format!("sizeof({field})"), size_of::<T>());
        self.has_type(&field, rust);
    }

    pub fn line(&mut self, line: &str) {
        self.0 += &format!("{line}\n");
    }

    pub fn compile(&self, name: &str, include: &Path) -> Result<()> {
        let source = tools::scratch("runtimes")?.join(format!("{name}.c"));
        fs::write(&source, &self.0)?;
        let sh = tools::shell()?;
        tools::quietly(cmd!(sh, "gcc -fsyntax-only -isystem {include} {source}"))
    }
}

/// Spells a Rust type, given without spaces, in C.
fn c_type(rust: &str) -> String {
    if let Some(target) = rust.strip_prefix("*const") {
        return format!("{} const *", c_type(target));
    }
    if let Some(target) = rust.strip_prefix("*mut") {
        return format!("{} *", c_type(target));
    }
    if let Some(nullable) = rust.strip_prefix("Option<") {
        return c_type(nullable.trim_end_matches('>'));
    }
    if let Some(signature) = rust.strip_prefix("unsafeextern\"C\"fn(")
        && let Some((arguments, result)) = signature.split_once(')')
    {
        let arguments: Vec<_> = arguments.split(',').map(c_type).collect();
        let result = c_type(result.trim_start_matches("->"));
        return format!("{result} (*)({})", arguments.join(", "));
    }
    match rust {
        "" | "()" | "c_void" => "void",
        "c_char" => "char",
        "c_int" => "int",
        "c_uint" => "unsigned",
        "f32" => "float",
        // The union, under the member that names it.
        "i64" | "Payload" => "int64_t",
        "isize" => "intptr_t",
        "usize" => "size_t",
        name => name,
    }
    .to_owned()
}
