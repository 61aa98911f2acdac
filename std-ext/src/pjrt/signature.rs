//! What a compiled program takes. XLA's CPU plugin checks only the size of an argument, and gives
//! wrong values for another dtype, shape or order of axes.

use prost::Message;

use super::{Buffer, Plugin, dtype, ffi, storage::dense_layout};
use crate::TensorLayout;
use crate::runtime::{Cause, c::text, label};

// The fields that we read of XLA's messages, which have these names and `Proto` after them.

#[derive(Message)]
struct HloModuleWithConfig {
    #[prost(message, required, tag = 1)]
    hlo_module: HloModule,
}

#[derive(Message)]
struct HloModule {
    #[prost(message, required, tag = 4)]
    host_program_shape: ProgramShape,
}

#[derive(Message)]
struct ProgramShape {
    #[prost(message, repeated, tag = 1)]
    parameters: Vec<Shape>,
}

#[derive(Message)]
struct Shape {
    #[prost(int32, tag = 2)]
    element_type: i32,
    #[prost(int64, repeated, tag = 3)]
    dimensions: Vec<i64>,
    #[prost(message, required, tag = 5)]
    layout: Layout,
    #[prost(bool, repeated, tag = 6)]
    is_dynamic_dimension: Vec<bool>,
}

#[derive(Message)]
struct Layout {
    #[prost(int64, repeated, tag = 1)]
    minor_to_major: Vec<i64>,
}

// Two of `xla::PrimitiveType`.
const TUPLE: i32 = 13;
const TOKEN: i32 = 17;

/// Each parameter but a token, which holds nothing. It is empty if the plugin does not tell.
#[derive(Debug, Default)]
pub(super) struct Signature(Vec<Option<Parameter>>);

#[derive(Debug)]
struct Parameter {
    layout: TensorLayout,
    dynamic_axes: Vec<usize>,
}

impl Signature {
    /// # Safety
    /// `executable` must be live, and of this plugin.
    pub(super) unsafe fn read(
        plugin: &Plugin,
        executable: *mut ffi::PJRT_Executable,
    ) -> Result<Self, Cause> {
        let mut answer = ffi::PJRT_Program::default();
        let program = &raw mut answer;
        // SAFETY: with no code to fill, this only writes the size and a format that the plugin owns.
        let format = unsafe {
            match call!(
                plugin,
                PJRT_Executable_OptimizedProgram {
                    executable,
                    program
                }
            ) {
                Err(status) if status.code() == ffi::PJRT_Error_Code_UNIMPLEMENTED => None,
                outcome => Some(outcome.map(|_| text(answer.format, answer.format_size))?),
            }
        };
        if format.as_deref() != Some("hlo_with_config") {
            return Ok(Self::default());
        }
        let mut code = vec![0u8; answer.code_size];
        answer.code = code.as_mut_ptr().cast();
        let program = &raw mut answer;
        // SAFETY: the code has the size that the plugin asked for.
        unsafe {
            call!(
                plugin,
                PJRT_Executable_OptimizedProgram {
                    executable,
                    program
                }
            )
        }?;

        let module = HloModuleWithConfig::decode(&*code)?.hlo_module;
        let parameters = module.host_program_shape.parameters.iter().enumerate();
        let parameters = parameters.map(|(index, shape)| {
            (shape.to_parameter()).map_err(|cause| format!("parameter {index} {cause}"))
        });
        Ok(Self(parameters.collect::<Result<_, _>>()?))
    }

    /// Checks an argument, whose layout is asked for only if there is something to check.
    pub(super) fn check(&self, index: usize, argument: &Buffer) -> Result<(), Cause> {
        let Some(Some(expected)) = self.0.get(index) else {
            return Ok(());
        };
        let found = argument.storage()?;
        // The CPU plugin ends the process on these.
        if found.dynamic_axes != expected.dynamic_axes {
            return Err(format!(
                "argument {index} has the dynamic axes {:?}, but the program takes {:?}",
                found.dynamic_axes, expected.dynamic_axes
            )
            .into());
        }
        let (found, expected) = (found.layout, &expected.layout);
        let mut axes = (found.shape().iter()).zip(found.strides().iter().zip(expected.strides()));
        if (found.dtype(), found.shape()) == (expected.dtype(), expected.shape())
            && (found.is_empty() || axes.all(|(&extent, (a, b))| extent == 1 || a == b))
        {
            return Ok(());
        }
        let (found, expected) = (label(&found), label(expected));
        Err(format!("argument {index} is {found}, but the program takes {expected}").into())
    }
}

impl Shape {
    /// What has no layout could not be checked, and any byte might then pass for a `bool`.
    fn to_parameter(&self) -> Result<Option<Parameter>, String> {
        let dtype = match self.element_type {
            TOKEN => return Ok(None),
            TUPLE => return Err("is a tuple, which no buffer can be".into()),
            other => dtype::from_primitive_type(other)
                .ok_or_else(|| format!("has XLA's type {other}, which has no dtype"))?,
        };
        let layout = dense_layout(dtype, &self.dimensions, &self.layout.minor_to_major)
            .map_err(|cause| format!("is not a DLPack tensor: {cause}"))?;
        let axes = self.is_dynamic_dimension.iter().enumerate();
        let dynamic_axes = axes.filter_map(|(axis, is)| is.then_some(axis)).collect();
        Ok(Some(Parameter {
            layout,
            dynamic_axes,
        }))
    }
}
