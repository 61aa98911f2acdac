//! Compiles StableHLO, and runs it on buffers.

use std::ptr;

use super::{Buffer, Client, Device, ffi, signature::Signature};
use crate::{Error, runtime::Cause};

/// A `CompileOptionsProto`: `executable_build_options { num_replicas: 1 num_partitions: 1 }`, and
/// `compile_portable_executable: true`, which leaves the choice of a device to each run.
const OPTIONS: [u8; 8] = [0x1a, 0x04, 0x20, 0x01, 0x28, 0x01, 0x20, 0x01];

/// A compiled program for any one of a client's devices. It keeps the client alive.
#[derive(Debug)]
pub struct Executable {
    raw: *mut ffi::PJRT_LoadedExecutable,
    outputs: usize,
    signature: Signature,
    client: Client,
}

// SAFETY: a PJRT executable is tied to no thread.
unsafe impl Send for Executable {}
// SAFETY: PJRT lets threads run one executable at the same time.
unsafe impl Sync for Executable {}

impl Executable {
    /// Compiles the `main` function of a StableHLO module, given as MLIR text or bytecode.
    ///
    /// # Errors
    /// If the plugin refuses the program, in its compiler's words, or it takes anything but tokens
    /// and tensors that DLPack can describe.
    ///
    /// # Safety
    /// The program becomes native code, so it is trusted like a library: for any argument values,
    /// its `custom_call`s must be sound and initialise their results, dynamic extents must stay
    /// within their bounds, and promises such as `unique_indices` must be true. The compiler is
    /// trusted with it too: XLA's throws an exception on some programs, which aborts the process.
    pub unsafe fn compile(client: &Client, program: impl AsRef<[u8]>) -> Result<Self, Error> {
        let (plugin, code, format) = (client.plugin(), program.as_ref(), "mlir");
        let program = ffi::PJRT_Program {
            code: code.as_ptr().cast_mut().cast(),
            code_size: code.len(),
            format: format.as_ptr().cast(),
            format_size: format.len(),
            ..Default::default()
        };
        // SAFETY: the client is live, and only reads the program and options, during the call. Both
        // executables are new: `Self` destroys the loaded one, and the other is destroyed here.
        let compile = || unsafe {
            let loaded_executable = call!(
                plugin,
                PJRT_Client_Compile {
                    client: client.raw(),
                    program: &raw const program,
                    compile_options: OPTIONS.as_ptr().cast(),
                    compile_options_size: OPTIONS.len(),
                }
            )?
            .executable;
            let mut compiled = Self {
                raw: loaded_executable,
                outputs: 0,
                signature: Signature::default(),
                client: client.clone(),
            };
            let found = call!(
                plugin,
                PJRT_LoadedExecutable_GetExecutable { loaded_executable }
            )?;
            let executable = found.executable;
            let counted = call!(plugin, PJRT_Executable_NumOutputs { executable });
            let signature = Signature::read(plugin, executable);
            call!(plugin, PJRT_Executable_Destroy { executable })?;
            compiled.outputs = counted?.num_outputs;
            compiled.signature = signature?;
            Ok(compiled)
        };
        compile().map_err(|cause: Cause| Error::new("cannot compile the program", cause))
    }

    /// The client that compiled it.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Runs the program on a device, waits for it to end, and gives its results.
    ///
    /// No argument is donated, so none is written or used up, even if the program asks for that.
    ///
    /// # Errors
    /// If the device is another client's, the arguments are on another device or not of the number,
    /// dtypes, shapes and layouts that the program takes, or the run fails.
    pub fn run(&self, device: &Device, arguments: &[&Buffer]) -> Result<Vec<Buffer>, Error> {
        (self.execute(device, arguments))
            .map_err(|cause| Error::new(format!("cannot run the program on {device:?}"), cause))
    }

    fn execute(&self, device: &Device, arguments: &[&Buffer]) -> Result<Vec<Buffer>, Cause> {
        if *device.client() != self.client {
            return Err("it was compiled by another client".into());
        }
        for (index, argument) in arguments.iter().enumerate() {
            match argument.device() {
                other if other == device => self.signature.check(index, argument)?,
                other if *other.client() == self.client => {
                    return Err(format!("argument {index} is on {other:?}").into());
                }
                _ => return Err(format!("argument {index} belongs to another client").into()),
            }
        }
        let inputs: Vec<_> = arguments.iter().map(|buffer| buffer.0.raw).collect();
        let every_index: Vec<_> = (0..inputs.len() as i64).collect();
        let mut options = ffi::PJRT_ExecuteOptions {
            non_donatable_input_indices: every_index.as_ptr(),
            num_non_donatable_input_indices: every_index.len(),
            ..Default::default()
        };
        let mut outputs = vec![ptr::null_mut(); self.outputs];
        let (input_list, output_list) = (inputs.as_ptr(), outputs.as_mut_ptr());
        let mut ended = ptr::null_mut();
        let plugin = self.client.plugin();
        // SAFETY: every handle is live and of this client, and each list has its length for one
        // device. On success the outputs and the event are new, and so ours.
        unsafe {
            call!(
                plugin,
                PJRT_LoadedExecutable_Execute {
                    executable: self.raw,
                    options: &raw mut options,
                    argument_lists: &raw const input_list,
                    num_devices: 1,
                    num_args: inputs.len(),
                    output_lists: &raw const output_list,
                    device_complete_events: &raw mut ended,
                    execute_device: device.raw(),
                }
            )?;
            let outputs = (outputs.into_iter())
                .map(|raw| Buffer::adopt(raw, device, None))
                .collect();
            plugin.finish(ended)?;
            Ok(outputs)
        }
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        let (plugin, executable) = (self.client.plugin(), self.raw);
        // SAFETY: it is ours, its client is live, and every run has ended.
        let _ = unsafe { call!(plugin, PJRT_LoadedExecutable_Destroy { executable }) };
    }
}
