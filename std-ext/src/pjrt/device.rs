//! The devices that a client can address.

use std::hash::{Hash, Hasher};
use std::{fmt, sync::Arc};

use dlport::DeviceType;

use super::{Client, DeviceDescription, ffi};
use crate::Error;
use crate::runtime::{
    Cause,
    c::{list, text},
};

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

impl Client {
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
}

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

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.raw.hash(state);
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.description, f)
    }
}
