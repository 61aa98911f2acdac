//! Descriptions of a platform and its devices, which need not be attached.

use std::collections::BTreeMap;

use super::{Client, DeviceDescription, Plugin, Value, ffi, value};
use crate::Error;
use crate::runtime::{
    Cause,
    c::{list, text},
};

/// A platform and its devices.
#[derive(Debug)]
pub struct Topology {
    plugin: Plugin,
    raw: *mut ffi::PJRT_TopologyDescription,
    /// The client that owns it, unless we do.
    owner: Option<Client>,
}

// SAFETY: a topology is tied to no thread.
unsafe impl Send for Topology {}
// SAFETY: it never changes, and we only read it.
unsafe impl Sync for Topology {}

impl Client {
    /// The client's own topology, which keeps the client alive.
    ///
    /// # Errors
    /// If the plugin fails.
    pub fn topology(&self) -> Result<Topology, Error> {
        let (plugin, client) = (*self.plugin(), self.raw());
        // SAFETY: the client is live.
        let found = unsafe { call!(plugin, PJRT_Client_TopologyDescription { client }) }
            .map_err(|status| Error::new("cannot get the client's topology", status))?;
        Ok(Topology {
            plugin,
            raw: found.topology,
            owner: Some(self.clone()),
        })
    }
}

impl Topology {
    /// Creates a topology by name, without a client.
    ///
    /// # Errors
    /// If the plugin refuses, as XLA's CPU plugin always does.
    pub fn new(plugin: &Plugin, name: &str, options: &[(&str, Value)]) -> Result<Self, Error> {
        let options = value::encode(options);
        // SAFETY: the name and the options outlive the call.
        let created = unsafe {
            call!(
                plugin,
                PJRT_TopologyDescription_Create {
                    topology_name: name.as_ptr().cast(),
                    topology_name_size: name.len(),
                    create_options: options.as_ptr(),
                    num_options: options.len(),
                }
            )
        }
        .map_err(|status| Error::new(format!("cannot create the topology {name:?}"), status))?;
        Ok(Self {
            plugin: *plugin,
            raw: created.topology,
            owner: None,
        })
    }

    fn read<T>(
        &self,
        what: &str,
        read: impl FnOnce(&Plugin, *mut ffi::PJRT_TopologyDescription) -> Result<T, Cause>,
    ) -> Result<T, Error> {
        read(&self.plugin, self.raw)
            .map_err(|cause| Error::new(format!("cannot read the topology's {what}"), cause))
    }

    /// The platform's name, such as `cpu`.
    ///
    /// # Errors
    /// If the plugin fails.
    pub fn platform_name(&self) -> Result<String, Error> {
        // SAFETY: the topology is live, and owns the text.
        self.read("platform name", |plugin, topology| unsafe {
            let found = call!(plugin, PJRT_TopologyDescription_PlatformName { topology })?;
            Ok(text(found.platform_name, found.platform_name_size))
        })
    }

    /// The platform's version, for people to read.
    ///
    /// # Errors
    /// If the plugin fails.
    pub fn platform_version(&self) -> Result<String, Error> {
        // SAFETY: the topology is live, and owns the text.
        self.read("platform version", |plugin, topology| unsafe {
            let found = call!(
                plugin,
                PJRT_TopologyDescription_PlatformVersion { topology }
            )?;
            Ok(text(found.platform_version, found.platform_version_size))
        })
    }

    /// Every device, in an order that stays the same within a process.
    ///
    /// # Errors
    /// If the plugin fails, or an attribute is of an unknown type.
    pub fn devices(&self) -> Result<Vec<DeviceDescription>, Error> {
        // SAFETY: the topology is live, and owns the list and the descriptions.
        self.read("devices", |plugin, topology| unsafe {
            let found = call!(
                plugin,
                PJRT_TopologyDescription_GetDeviceDescriptions { topology }
            )?;
            (list(found.descriptions, found.num_descriptions).iter())
                .map(|&description| DeviceDescription::read(plugin, description))
                .collect()
        })
    }

    /// The platform's own attributes.
    ///
    /// # Errors
    /// If the plugin fails, or an attribute is of an unknown type.
    pub fn attributes(&self) -> Result<BTreeMap<String, Value>, Error> {
        // SAFETY: the topology is live, and owns the attributes.
        self.read("attributes", |plugin, topology| unsafe {
            let found = call!(plugin, PJRT_TopologyDescription_Attributes { topology })?;
            value::decode(found.attributes, found.num_attributes)
        })
    }

    /// The plugin's serialised form, which serves as a cache key.
    ///
    /// # Errors
    /// If the plugin fails.
    pub fn serialize(&self) -> Result<Vec<u8>, Error> {
        // SAFETY: the topology is live, and the bytes are copied before their one deleter call.
        self.read("serialised form", |plugin, topology| unsafe {
            let found = call!(plugin, PJRT_TopologyDescription_Serialize { topology })?;
            let bytes = list(found.serialized_bytes.cast(), found.serialized_bytes_size).to_vec();
            if let Some(delete) = found.serialized_topology_deleter {
                delete(found.serialized_topology);
            }
            Ok(bytes)
        })
    }
}

impl Drop for Topology {
    fn drop(&mut self) {
        if self.owner.is_none() {
            let topology = self.raw;
            // SAFETY: we created it, and only copies of its contents outlive it.
            let _ = unsafe { call!(self.plugin, PJRT_TopologyDescription_Destroy { topology }) };
        }
    }
}
