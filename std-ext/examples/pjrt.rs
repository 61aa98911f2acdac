//! Adds two tensors with a StableHLO program.
//!
//! `cargo run --features pjrt --example pjrt -- PATH/TO/xla_cpu_pjrt.so`

use std::{env, error::Error};

use dlport_std::pjrt::{Buffer, Client, Executable, Plugin};
use dlport_std::{Device, Tensor, View};

const ADD: &str = "
func.func @main(%a: tensor<2x2xf32>, %b: tensor<2x2xf32>) -> tensor<2x2xf32> {
    %sum = stablehlo.add %a, %b : tensor<2x2xf32>
    return %sum : tensor<2x2xf32>
}";

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args_os().nth(1).ok_or("give the path of a plugin")?;
    // SAFETY: whoever runs this names a real plugin.
    let plugin = unsafe { Plugin::load(path) }?;
    let client = Client::new(&plugin, &[])?;
    let topology = client.topology()?;
    let (platform, devices) = (topology.platform_name()?, client.devices()?);
    println!("{platform}: {devices:?}");

    // Our own storage is aligned, so the plugin can use it where it is. Anything else is copied.
    let device = client.device(Device::CPU)?;
    let ones = Tensor::copy_of(&View::from_slice(&[1.0f32, 2.0, 3.0, 4.0], &[2, 2])?)?;
    let tens = View::from_slice(&[10.0f32, 30.0, 20.0, 40.0], &[2, 2])?.permute(&[1, 0])?;
    let (a, b) = (
        Buffer::new(&device, &ones)?,
        Buffer::copy_of(&device, &tens)?,
    );

    // SAFETY: the program has no custom calls, and makes no promises.
    let add = unsafe { Executable::compile(&client, ADD) }?;
    for sum in add.run(&device, &[&a, &b])? {
        println!("{}", sum.to_tensor()?);
    }
    Ok(())
}
