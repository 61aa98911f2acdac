//! The names of element types.

#![forbid(unsafe_code)]

use core::{fmt, str::FromStr};

use super::{DType, DTypeCode};
use crate::name::{Excerpt, Scanner, pad};
use crate::{Error, ErrorKind};

const PADDED_SUFFIX: &str = "_padded";

impl DTypeCode {
    /// The width that the code's name means when no number follows it.
    fn implied_bits(self) -> Option<u8> {
        match self {
            Self::Handle => Some(64),
            Self::Int
            | Self::UInt
            | Self::Float
            | Self::BFloat
            | Self::Complex
            | Self::BComplex => None,
            _ => (1..=8).find(|&bits| self.allows_bits(bits)),
        }
    }
}

impl fmt::Display for DTypeCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl DType {
    fn printed_bits(self) -> Option<u8> {
        (self.code().implied_bits() != Some(self.bits())).then_some(self.bits())
    }

    /// `None` if the name is not of this code's form.
    fn parse_as(code: DTypeCode, mut rest: Scanner<'_>) -> Option<Result<Self, Error>> {
        rest.take(code.name()).then_some(())?;
        let width_is_in_name =
            code.implied_bits().is_some() && !matches!(code, DTypeCode::Handle | DTypeCode::Bool);
        let bits = if width_is_in_name {
            None
        } else {
            rest.number()
        };
        let bits = bits.or(code.implied_bits())?;
        // PyTorch writes `float4_e2m1fn_x2`.
        let has_lanes = rest.take("x") || rest.take("_x");
        let lanes = if has_lanes { rest.number()? } else { 1 };
        let padded = rest.take(PADDED_SUFFIX);
        let dtype = Self::new(code, bits, lanes);
        rest.is_done().then_some(if padded {
            dtype.map(Self::padded)
        } else {
            dtype
        })
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let mut rest = Scanner::new(name);
        rest.take("torch.");
        (DTypeCode::ALL
            .iter()
            .find_map(|&code| Self::parse_as(code, rest)))
        .unwrap_or_else(|| {
            Err(ErrorKind::DTypeName {
                name: Excerpt::new(name),
            }
            .into())
        })
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        pad(f, |f| {
            f.write_str(self.code().name())?;
            if let Some(bits) = self.printed_bits() {
                write!(f, "{bits}")?;
            }
            if self.lanes() > 1 {
                write!(f, "x{}", self.lanes())?;
            }
            if self.is_padded() {
                f.write_str(PADDED_SUFFIX)?;
            }
            Ok(())
        })
    }
}

impl fmt::Debug for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for DType {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{=str:a}", self.code().name());
        if let Some(bits) = self.printed_bits() {
            defmt::write!(f, "{=u8}", bits);
        }
        if self.lanes() > 1 {
            defmt::write!(f, "x{=u16}", self.lanes());
        }
        if self.is_padded() {
            defmt::write!(f, "{=str:a}", PADDED_SUFFIX);
        }
    }
}
