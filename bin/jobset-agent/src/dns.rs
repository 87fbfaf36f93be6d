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

/// `Some` if the cluster's DNS answers. The name is new each time, so that a cache on this node cannot answer for it.
pub async fn ask_the_cluster() -> Option<()> {
    let (settings, _) = hickory_resolver::system_conf::read_system_conf().ok()?;
    let domain = settings.search().first()?.to_string();
    let name = format!("jobset-agent-{:x}.{}.", fastrand::u64(..), domain.trim_end_matches('.'));
    let resolver = hickory_resolver::Resolver::builder_tokio().ok()?.build().ok()?;
    resolver.ipv4_lookup(name).await.err()?.is_nx_domain().then_some(())
}
