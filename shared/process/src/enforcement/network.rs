//! What an offline child keeps of the network: the servers that it starts itself.

use std::collections::BTreeSet;
use std::{fs, io};

use rustix::net::{AddressFamily, SendFlags, SocketType};

/// A new network namespace has its loopback interface down.
pub fn bring_loopback_up() -> io::Result<()> {
    const RTM_NEWLINK: u16 = 16;
    const NLM_F_REQUEST: u16 = 1;
    const LOOPBACK_INDEX: u32 = 1;
    const IFF_UP: u32 = 1;
    // As in rtnetlink(7): an `nlmsghdr` of 16 bytes, then an `ifinfomsg` with the flags and the mask of those to change.
    let header =
        [&32u32.to_ne_bytes()[..], &RTM_NEWLINK.to_ne_bytes(), &NLM_F_REQUEST.to_ne_bytes(), &[0; 8]];
    let link = [0, LOOPBACK_INDEX, IFF_UP, IFF_UP].map(u32::to_ne_bytes);
    let socket = rustix::net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    rustix::net::send(socket, &[header.concat(), link.concat()].concat(), SendFlags::empty())?;
    Ok(())
}

/// Returns the ephemeral ports on which nothing here listens yet. Landlock can limit ports but not addresses. A test's
/// own server gets one of these ports, while services elsewhere do not use them.
pub fn free_ephemeral_ports() -> Vec<u16> {
    const LISTENING: &str = "0A";
    let read = |file| fs::read_to_string(file).unwrap_or_default();
    let table = read("/proc/net/tcp") + &read("/proc/net/tcp6");
    let port_of = |row: &str| match Vec::from_iter(row.split_whitespace())[..] {
        [_, local, _, LISTENING, ..] => u16::from_str_radix(local.rsplit(':').next()?, 16).ok(),
        _ => None,
    };
    let taken = BTreeSet::from_iter(table.lines().filter_map(port_of));
    let range = read("/proc/sys/net/ipv4/ip_local_port_range");
    match Vec::from_iter(range.split_whitespace().flat_map(str::parse::<u16>))[..] {
        [first, last] => (first..=last).filter(|port| !taken.contains(port)).collect(),
        _ => vec![],
    }
}
