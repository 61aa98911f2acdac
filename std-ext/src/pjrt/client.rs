//! A client, and the devices that it can address.

use std::{cell::Cell, fmt, sync::Arc, thread};

use dlport::DeviceType;

use super::{
    Cause, DeviceDescription, Plugin, Value, ffi,
    plugin::{list, text},
    value,
};
use crate::Error;

/// XLA numbers a process's CPU devices with 11 bits, and starts threads for each.
const MAX_CPU_DEVICES: i64 = 2048;

thread_local! {
    /// Set while a plugin calls us back, which it may do on one of a client's own threads.
    pub(super) static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// A connection to a plugin's devices. Clones share it, on any thread, and equal each other.
///
/// It is destroyed once its last device, buffer, executable and topology are.
#[derive(Clone, Debug)]
pub struct Client(Arc<Shared>);

#[derive(Debug)]
struct Shared(Handle);

#[derive(Clone, Copy, Debug)]
struct Handle {
    plugin: Plugin,
    raw: *mut ffi::PJRT_Client,
}

// SAFETY: a PJRT client is tied to no thread.
unsafe impl Send for Handle {}
// SAFETY: a PJRT client is thread-safe.
unsafe impl Sync for Handle {}

impl Handle {
    /// # Safety
    /// Nothing may use the client afterwards.
    unsafe fn destroy(self) {
        // SAFETY: the caller's promise. Nobody is left to hear of a failure.
        let _ = unsafe { call!(self.plugin, PJRT_Client_Destroy { client: self.raw }) };
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let handle = self.0;
        // SAFETY: this was the last reference, and the closure is called at most once.
        let destroy = move || unsafe { handle.destroy() };
        if IN_CALLBACK.get() {
            // Destroying a client joins its threads, and this may be one. Without a thread, it leaks.
            let _ = thread::Builder::new().spawn(destroy);
        } else {
            destroy();
        }
    }
}

impl Client {
    /// Creates a client. Each plugin has options of its own, such as the CPU's `cpu_device_count`.
    ///
    /// # Errors
    /// If the plugin refuses, or `cpu_device_count` is not an integer from 1 to 2048.
    pub fn new(plugin: &Plugin, options: &[(&str, Value)]) -> Result<Self, Error> {
        let context = "cannot create a PJRT client";
        // XLA's CPU plugin ends the process on another type, or when it runs out of threads.
        for (name, value) in options
            .iter()
            .filter(|(name, _)| *name == "cpu_device_count")
        {
            if !matches!(value, Value::Int(1..=MAX_CPU_DEVICES)) {
                let cause =
                    format!("{name} is {value:?}, and not an Int from 1 to {MAX_CPU_DEVICES}");
                return Err(Error::new(context, cause));
            }
        }
        let options = value::encode(options);
        // SAFETY: the options outlive the call, and the key-value callbacks are optional.
        let created = unsafe {
            call!(
                plugin,
                PJRT_Client_Create {
                    create_options: options.as_ptr(),
                    num_options: options.len(),
                }
            )
        }
        .map_err(|status| Error::new(context, status))?;
        Ok(Self(Arc::new(Shared(Handle {
            plugin: *plugin,
            raw: created.client,
        }))))
    }

    /// The devices that it can address.
    ///
    /// # Errors
    /// If the plugin fails.
    pub fn devices(&self) -> Result<Vec<Device>, Error> {
        let (plugin, client) = (self.plugin(), self.raw());
        // SAFETY: the client is live. It owns the name, the list, the devices and their descriptions.
        let find = || unsafe {
            let name = call!(plugin, PJRT_Client_PlatformName { client })?;
            let device_type = match &*text(name.platform_name, name.platform_name_size) {
                "cpu" => Some(DeviceType::Cpu),
                "cuda" => Some(DeviceType::Cuda),
                "rocm" => Some(DeviceType::Rocm),
                "tpu" => Some(DeviceType::Tpu),
                _ => None,
            };
            let found = call!(plugin, PJRT_Client_AddressableDevices { client })?;
            let mut devices = Vec::new();
            for &device in list(found.addressable_devices, found.num_addressable_devices) {
                let id = call!(plugin, PJRT_Device_LocalHardwareId { device })?.local_hardware_id;
                let described = call!(plugin, PJRT_Device_GetDescription { device })?;
                devices.push(Device {
                    client: self.clone(),
                    raw: device,
                    dlpack: (device_type.filter(|_| id >= 0)).map(|it| dlport::Device::new(it, id)),
                    description: DeviceDescription::read(plugin, described.device_description)?
                        .into(),
                });
            }
            Ok(devices)
        };
        find().map_err(|cause: Cause| Error::new("cannot list the client's devices", cause))
    }

    /// The device that DLPack calls `device`.
    ///
    /// # Errors
    /// If the client has no such device, or the plugin fails.
    pub fn device(&self, device: dlport::Device) -> Result<Device, Error> {
        let devices = self.devices()?;
        let found = devices.iter().find(|ours| ours.dlpack == Some(device));
        found.cloned().ok_or_else(|| {
            let known: Vec<_> = devices.iter().filter_map(Device::to_dlpack).collect();
            Error::new(
                format!("cannot find {device}"),
                format!("the client has {known:?}"),
            )
        })
    }

    pub(super) fn plugin(&self) -> &Plugin {
        &self.0.0.plugin
    }

    pub(super) fn raw(&self) -> *mut ffi::PJRT_Client {
        self.0.0.raw
    }
}

impl PartialEq for Client {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Client {}

/// One of a client's devices. It keeps the client alive.
#[derive(Clone)]
pub struct Device {
    client: Client,
    raw: *mut ffi::PJRT_Device,
    dlpack: Option<dlport::Device>,
    description: Arc<DeviceDescription>,
}

// SAFETY: the device is a part of its client, which is tied to no thread.
unsafe impl Send for Device {}
// SAFETY: the device is a part of its client, which is thread-safe.
unsafe impl Sync for Device {}

impl Device {
    /// The client that it belongs to.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// What the plugin says about it.
    pub fn description(&self) -> &DeviceDescription {
        &self.description
    }

    /// DLPack's name for it, on the platforms `cpu`, `cuda`, `rocm` and `tpu`.
    pub fn to_dlpack(&self) -> Option<dlport::Device> {
        self.dlpack
    }

    pub(super) fn raw(&self) -> *mut ffi::PJRT_Device {
        self.raw
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.description, f)
    }
}
