//! What a plugin says about a device.

use std::{collections::BTreeMap, fmt};

use super::{Plugin, Value, ffi, value};
use crate::runtime::{Cause, c::text};

/// A copy of what a plugin says about a device. It displays as the plugin's own summary.
#[derive(Clone, Debug, PartialEq)]
pub struct DeviceDescription {
    id: i32,
    process_index: i32,
    kind: String,
    summary: String,
    attributes: BTreeMap<String, Value>,
}

impl DeviceDescription {
    /// # Safety
    /// `device_description` must be live, and of this plugin.
    pub(super) unsafe fn read(
        plugin: &Plugin,
        device_description: *mut ffi::PJRT_DeviceDescription,
    ) -> Result<Self, Cause> {
        // SAFETY: the description is live, and owns what these calls point to.
        unsafe {
            let id = call!(plugin, PJRT_DeviceDescription_Id { device_description })?;
            let process = call!(
                plugin,
                PJRT_DeviceDescription_ProcessIndex { device_description }
            )?;
            let kind = call!(plugin, PJRT_DeviceDescription_Kind { device_description })?;
            let summary = call!(
                plugin,
                PJRT_DeviceDescription_ToString { device_description }
            )?;
            let named = call!(
                plugin,
                PJRT_DeviceDescription_Attributes { device_description }
            )?;
            Ok(Self {
                id: id.id,
                process_index: process.process_index,
                kind: text(kind.device_kind, kind.device_kind_size),
                summary: text(summary.to_string, summary.to_string_size),
                attributes: value::decode(named.attributes, named.num_attributes)?,
            })
        }
    }

    /// Its number, unique among the platform's devices on all hosts.
    pub fn id(&self) -> i32 {
        self.id
    }

    /// The process that can address it.
    pub fn process_index(&self) -> i32 {
        self.process_index
    }

    /// The vendor's name for this kind of device.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The device's own attributes.
    pub fn attributes(&self) -> &BTreeMap<String, Value> {
        &self.attributes
    }
}

impl fmt::Display for DeviceDescription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary)
    }
}
