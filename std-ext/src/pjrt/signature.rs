//! What a compiled program takes. XLA's CPU plugin checks only the size of an argument, and gives
//! wrong values for another dtype, shape or order of axes.

use prost::Message;

use super::{Cause, Plugin, dtype, ffi, plugin::text, readback::dense_layout};
use crate::TensorLayout;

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
}

#[derive(Message)]
struct Layout {
    #[prost(int64, repeated, tag = 1)]
    minor_to_major: Vec<i64>,
}

/// `xla::PrimitiveType::TUPLE`.
const TUPLE: i32 = 13;

/// The layout of each parameter that DLPack can describe. It is empty if the plugin does not tell.
#[derive(Debug, Default)]
pub(super) struct Signature(Vec<Option<TensorLayout>>);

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
        let parameters = module.host_program_shape.parameters;
        if let Some(index) = parameters.iter().position(|it| it.element_type == TUPLE) {
            return Err(format!("parameter {index} is a tuple, which no buffer can be").into());
        }
        let layout = |shape: &Shape| {
            let dtype = dtype::from_primitive_type(shape.element_type)?;
            dense_layout(dtype, &shape.dimensions, &shape.layout.minor_to_major).ok()
        };
        Ok(Self(parameters.iter().map(layout).collect()))
    }

    /// Checks an argument, whose layout is asked for only if there is something to check.
    pub(super) fn check(
        &self,
        index: usize,
        found: impl FnOnce() -> Result<TensorLayout, Cause>,
    ) -> Result<(), Cause> {
        let Some(Some(expected)) = self.0.get(index) else {
            return Ok(());
        };
        let found = found()?;
        let mut axes = (found.shape().iter()).zip(found.strides().iter().zip(expected.strides()));
        if (found.dtype(), found.shape()) == (expected.dtype(), expected.shape())
            && (found.is_empty() || axes.all(|(&extent, (a, b))| extent == 1 || a == b))
        {
            return Ok(());
        }
        let [found, expected] = [&found, expected].map(|it| {
            format!(
                "{}{:?} with strides {:?}",
                it.dtype(),
                it.shape(),
                it.strides()
            )
        });
        Err(format!("argument {index} is {found}, but the program takes {expected}").into())
    }
}
