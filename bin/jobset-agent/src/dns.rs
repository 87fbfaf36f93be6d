//! Looking host names up without the C library.
//!
//! The agent runs in the worker's image. A static glibc would load that image's NSS modules, and crash on them.

use std::net::{IpAddr, SocketAddr};

use anyhow::Result;
use hickory_resolver::config::LookupIpStrategy;

/// It reads `/etc/hosts` and `/etc/resolv.conf`, which the kubelet writes.
pub async fn addresses(host: &str, port: u16) -> Result<Vec<SocketAddr>> {
    if let Ok(address) = host.parse::<IpAddr>() {
        return Ok(vec![(address, port).into()]);
    }
    let mut resolver = hickory_resolver::Resolver::builder_tokio()?;
    resolver.options_mut().ip_strategy = LookupIpStrategy::Ipv4thenIpv6;
    let found = resolver.build()?.lookup_ip(host).await?;
    Ok(found.iter().map(|address| (address, port).into()).collect())
}
