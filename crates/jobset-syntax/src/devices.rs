//! Telling accelerators from the other devices that a pod can hold.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::json::{items, text};
use crate::pod;
use crate::quantity::Quantity;

/// Parts of the names of network cards, of a GPU's memory or share, and of the kernel's own devices.
const NOT_ACCELERATORS: [&str; 23] = [
    "rdma",
    "roce",
    "infiniband",
    "mlnx",
    "mellanox",
    "sriov",
    "hostdev",
    "network",
    "netdev",
    "dranet",
    "dra.net",
    "vpc.amazonaws.com",
    "cni",
    "compute-domain",
    "mem",
    "ratio",
    "percent",
    "gpucores",
    "gpu-core",
    "millicores",
    "smarter-devices",
    "kubevirt",
    "sgx",
];
/// The same, for words that are too short to look for inside others.
const NOT_ACCELERATOR_WORDS: [&str; 13] =
    ["nic", "nics", "net", "ib", "hca", "efa", "eni", "vf", "cxi", "fuse", "kvm", "tun", "cpu"];

/// Takes an extended resource or a DRA driver. An unknown one counts, so that no vendor's accelerator is missed.
pub fn is_accelerator(name: &str) -> bool {
    let name = name.to_lowercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic());
    !NOT_ACCELERATORS.iter().any(|part| name.contains(part)) && !words.any(|word| NOT_ACCELERATOR_WORDS.contains(&word))
}

/// How many accelerators a pod spec asks for. A ResourceClaim counts as one, because only its allocation says more.
pub fn accelerators(pod_spec: &Value) -> i64 {
    count(pod::requests(pod_spec), is_accelerator).saturating_add(claimed(&pod_spec["resourceClaims"]))
}

/// Whether a container asks for any.
pub fn has_accelerators(container: &Value) -> bool {
    count(pod::requests_of(container), is_accelerator) > 0 || claimed(&container["resources"]["claims"]) > 0
}

/// How many whole GPUs a container asks for. TPUs and slices of a GPU are not used with one process for each.
pub fn gpus(container: &Value) -> i64 {
    let is_gpu = |name: &str| is_accelerator(name) && name.to_lowercase().contains("gpu") && !name.contains("shared");
    count(pod::requests_of(container), is_gpu)
}

fn count(requests: BTreeMap<String, Quantity>, is_wanted: impl Fn(&str) -> bool) -> i64 {
    let devices = requests.into_iter().filter(|(name, _)| pod::is_extended(name) && is_wanted(name));
    let counts = devices.map(|(_, amount)| i64::try_from(amount.nanos() / 1_000_000_000).unwrap_or(i64::MAX));
    counts.fold(0, i64::saturating_add)
}

fn claimed(claims: &Value) -> i64 {
    items(claims).iter().map(|claim| i64::from(is_accelerator(text(&claim["name"])))).sum()
}

#[cfg(test)]
mod tests {
    use super::is_accelerator;

    #[test]
    fn network_cards_and_shares_are_no_accelerators() {
        let accelerators = "nvidia.com/gpu nvidia.com/mig-1g.5gb amd.com/gpu google.com/tpu aws.amazon.com/neuroncore \
            habana.ai/gaudi huawei.com/Ascend910 gpu.intel.com/i915 gpu.nvidia.com example.com/widget";
        let others = "rdma/hca_shared_devices_a vpc.amazonaws.com/efa nvidia.com/mlnxnics intel.com/sriov_netdevice \
            networking.gke.io.networks/rdma-0 example.com/nic nvidia.com/gpumem smarter-devices/fuse dra.net";
        for (names, expected) in [(accelerators, true), (others, false)] {
            for name in names.split_whitespace() {
                assert_eq!(is_accelerator(name), expected, "{name}");
            }
        }
    }
}
