//! Prints the rows of the table of errors, by making each error and asking it.
//!
//! `$DLPORT_ROWS` names a file with one `row!` for each variant of `ErrorKind`.

use dlport::{DType, DTypeCode, Device, DeviceType, Error, ErrorKind, Excerpt};

/// A type that a variant has as a field.
trait Field: Copy {
    /// A value whose number is not 0, and differs for each small `seed`.
    fn sample(seed: i8) -> Self;
    /// What `Error::value` promises for this value.
    fn number(self) -> Option<i64>;
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Field for $integer {
            fn sample(seed: i8) -> Self {
                seed as Self
            }
            fn number(self) -> Option<i64> {
                Some(self as i64)
            }
        }
    )*};
}
integers!(u8, u16, u32, u64, usize, i32, i64, isize);

impl Field for DType {
    fn sample(seed: i8) -> Self {
        Self::new(DTypeCode::Float, 32, seed.unsigned_abs().into()).expect("a few lanes")
    }
    fn number(self) -> Option<i64> {
        Some(self.code() as i64 | i64::from(self.bits()) << 8 | i64::from(self.lanes()) << 16)
    }
}

impl Field for Device {
    fn sample(seed: i8) -> Self {
        Self::new(DeviceType::ALL[usize::from(seed.unsigned_abs())], 0)
    }
    fn number(self) -> Option<i64> {
        Some(self.device_type() as i64)
    }
}

impl Field for DTypeCode {
    fn sample(seed: i8) -> Self {
        Self::ALL[usize::from(seed.unsigned_abs())]
    }
    fn number(self) -> Option<i64> {
        Some(self as i64)
    }
}

impl Field for Excerpt {
    fn sample(_: i8) -> Self {
        match "?".parse::<DType>().map_err(|error| error.kind()) {
            Err(ErrorKind::DTypeName { name }) => name,
            other => panic!("a bad name gave {other:?}"),
        }
    }
    fn number(self) -> Option<i64> {
        None
    }
}

/// Which of an error's fields its value is.
fn held(error: Error, fields: &[(&str, Option<i64>)]) -> String {
    let value = error.value();
    match fields.iter().find(|(_, number)| *number == Some(value)) {
        Some((name, _)) => format!("`{name}`"),
        None if value == 0 => "0".into(),
        None => panic!("the value of {error:?} is {value}, which is none of its fields"),
    }
}

macro_rules! row {
    ($variant:ident { $($field:ident = $seed:literal),* } $meaning:literal) => {
        let [(code, usual), (_, negative)] = [1, -1].map(|_sign: i8| {
            $(let $field = Field::sample(_sign * $seed);)*
            let error = Error::from(ErrorKind::$variant { $($field),* });
            (error.code(), held(error, &[$((stringify!($field), Field::number($field))),*]))
        });
        print_row(code, stringify!($variant), $meaning, &usual, &negative);
    };
}

fn print_row(code: i32, variant: &str, meaning: &str, usual: &str, negative: &str) {
    print!("| {code} | `{variant}` | {meaning} | {usual}");
    if negative != usual {
        print!(", or {negative} if that is negative");
    }
    println!(" |");
}

fn main() {
    include!(env!("DLPORT_ROWS"));
}
