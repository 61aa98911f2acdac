//! The plugin, clients, devices and topologies.

use std::collections::BTreeMap;

use dlport_std::pjrt::{Client, Plugin, Status, Topology, Value};
use dlport_std::{Device, DeviceType};

use crate::bridges::refused;
use crate::lifetimes::live;
use crate::{Fault, cpu, real, spied};

#[test]
fn a_missing_library_or_symbol_is_named() {
    // SAFETY: only libm exists, and it is harmless.
    let open = |name| unsafe { Plugin::load(name) };
    refused(open("./no/plugin.so"), "cannot load ./no/plugin.so");
    refused(open("plug\0in.so"), "cannot load");
    refused(open("libm.so.6"), "cannot find GetPjrtApi in libm.so.6");
}

#[test]
fn an_unsupported_table_is_refused() {
    assert_eq!(real().version(), (0, 81));
    assert_eq!(spied(Fault::NewMinor).unwrap().version(), (0, 999));
    for (fault, words) in [
        (Fault::NullTable, "GetPjrtApi gave NULL"),
        (Fault::NextMajor, "PJRT API 1.81 is not 0.81 or a later 0.x"),
        (Fault::OldMinor, "PJRT API 0.54 is not 0.81 or a later 0.x"),
        (Fault::ShortTable, "lacks PJRT_Client_TopologyDescription"),
        (Fault::NullFunction, "lacks PJRT_Event_Await"),
    ] {
        refused(spied(fault), words);
    }
}

#[test]
fn options_reach_the_plugin_and_devices_map_both_ways() {
    let options = [
        ("cpu_device_count", Value::Int(3)),
        ("no\0such", Value::Bool(true)),
    ];
    let client = Client::new(&real(), &options).unwrap();
    let devices = client.devices().unwrap();
    assert_eq!(devices.len(), 3);
    for (id, device) in (0..).zip(&devices) {
        let name = Device::new(DeviceType::Cpu, id);
        assert_eq!(device.to_dlpack(), Some(name));
        assert_eq!(client.device(name).unwrap(), *device);
        assert_eq!(*device.client(), client);
        let about = device.description();
        assert_eq!(
            (about.id(), about.process_index(), about.kind()),
            (id, 0, "cpu")
        );
        assert_eq!(about.to_string(), format!("CpuDevice(id={id})"));
    }
    let words = "cannot find cuda:0: the client has [cpu:0, cpu:1, cpu:2]";
    refused(client.device("cuda".parse().unwrap()), words);
}

#[test]
fn a_device_count_that_would_abort_or_wrap_is_refused() {
    for count in [
        Value::String("2".into()),
        Value::Int(0),
        Value::Int(2049),
        Value::Int((1 << 32) + 2),
    ] {
        let words = format!("cpu_device_count is {count:?}");
        refused(Client::new(&real(), &[("cpu_device_count", count)]), &words);
    }
}

#[test]
fn the_clients_topology_describes_it_and_is_never_destroyed() {
    let device = cpu(&spied(Fault::None).unwrap());
    let (client, before) = (device.client(), live());
    drop(client.topology().unwrap());
    assert_eq!(live(), before);

    let topology = client.topology().unwrap();
    let described = Vec::from_iter(
        client
            .devices()
            .unwrap()
            .iter()
            .map(|it| it.description().clone()),
    );
    drop(device);
    assert_eq!(topology.platform_name().unwrap(), "cpu");
    assert_eq!(topology.platform_version().unwrap(), "cpu");
    assert_eq!(topology.devices().unwrap(), described);
    assert_eq!(topology.attributes().unwrap(), BTreeMap::new());
    let serialised = topology.serialize().unwrap();
    let form = |client: &Client| client.topology().unwrap().serialize().unwrap();
    assert_eq!(form(cpu(&real()).client()), serialised);
    assert_ne!(form(&Client::new(&real(), &[]).unwrap()), serialised);
}

#[test]
fn the_cpu_plugin_says_that_it_has_no_topology_by_name() {
    let error = refused(Topology::new(&real(), "cpu", &[]), "Topology not supported");
    assert_eq!(error.downcast_ref().map(Status::code), Some(12));
}

#[test]
fn a_topology_by_name_is_ours_and_carries_every_kind_of_value() {
    let options = [
        ("te\0xt", "a\0é".into()),
        ("int", Value::Int(i64::MIN)),
        ("ints", Value::Ints(vec![1, -2])),
        ("none", Value::Ints(Vec::new())),
        ("float", 0.5.into()),
        ("flag", Value::Bool(true)),
    ];
    let topology = Topology::new(&spied(Fault::None).unwrap(), "sp\0y", &options).unwrap();
    assert_eq!(topology.platform_name().unwrap(), "cpu");
    let expected = options
        .iter()
        .map(|(name, value)| (name.to_string(), value.clone()));
    assert_eq!(topology.attributes().unwrap(), expected.collect());
    assert_eq!(live(), 1);
    drop(topology);
    assert_eq!(live(), 0);
}

#[test]
fn a_message_may_hold_any_bytes() {
    let plugin = spied(Fault::BinaryMessages).unwrap();
    refused(Topology::new(&plugin, "", &[]), ": a\0b\u{fffd}");
    assert_eq!(live(), 0);
}
