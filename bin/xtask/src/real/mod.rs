//! A control plane with real nodes and CoreDNS. It lives in namespaces of its own, so it changes nothing on the host.

mod node;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use jobset_testkit::{Cluster, ClusterSetup, Process, tools};
use serde_json::json;

pub use self::node::Node;
use crate::archive::Archive;
use crate::image;
use crate::target::Target;

/// Where pods reach this process, and the API server. The cluster's certificate has this name.
pub const HOST_ADDRESS: &str = "10.96.0.1";
/// The bridge that `isolate.sh` makes.
const BRIDGE_ADDRESS: &str = "10.244.0.1";
const ISOLATED: &str = "XTASK_IS_ISOLATED";
const NEW_NAMESPACES: [&str; 6] = ["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"];

pub struct RealCluster {
    /// They are dropped before the cluster, whose folder holds their disks.
    pub nodes: Vec<Node>,
    _dns: Process,
    pub cluster: Cluster,
}

fn find(name: &str) -> Result<PathBuf> {
    let folders = ["CNI_PATH", "PATH"]
        .into_iter()
        .filter_map(std::env::var_os)
        .flat_map(|list| std::env::split_paths(&list).collect::<Vec<_>>());
    let found = folders
        .chain(["/usr/lib/cni".into(), "/opt/cni/bin".into()])
        .map(|folder| folder.join(name))
        .find(|path| path.is_file());
    found.with_context(|| {
        format!("{name} is not on PATH. This needs containerd, runc, a static busybox, iproute2, and the CNI plugins in CNI_PATH")
    })
}

pub fn is_isolated() -> bool {
    std::env::var_os(ISOLATED).is_some()
}

/// Checks what real nodes need, and fetches it while there is still a network.
pub fn prepare() -> Result<()> {
    ensure!(tools::output(Command::new("id").arg("-u"))?.trim() == "0", "real containers need root");
    let programs = ["containerd", "ctr", "runc", "busybox", "ip", "nsenter", "sysctl", "host-local"];
    programs.into_iter().try_for_each(|name| find(name).map(drop))?;
    let fetched = ["etcd", "kube-apiserver", "kubelet", "kubectl", "coredns"];
    fetched.into_iter().try_for_each(|name| tools::program(name).map(drop))
}

/// Runs this command again in new namespaces, with some more arguments.
pub fn run_isolated(more: &[OsString]) -> Result<()> {
    let mut isolated = Command::new("unshare");
    isolated.args(NEW_NAMESPACES).args(["sh", "-ec", include_str!("isolate.sh"), "isolate"]);
    isolated.arg(std::env::current_exe()?).args(std::env::args_os().skip(1)).args(more).env(ISOLATED, "1");
    ensure!(isolated.status()?.success(), "the run has failed");
    Ok(())
}

impl RealCluster {
    pub async fn start(nodes: u8) -> Result<Self> {
        let flags = format!("--bind-address=0.0.0.0 --advertise-address={BRIDGE_ADDRESS} --enable-aggregator-routing");
        let apiserver_flags = flags.split(' ').map(String::from).collect();
        let cluster =
            ClusterSetup { simulates_nodes: false, apiserver_flags, ..ClusterSetup::default() }.start().await?;

        let kubeconfig = cluster.kubeconfig();
        let corefile = format!(".:53 {{\nkubernetes cluster.local {{\nkubeconfig {}\n}}\n}}", kubeconfig.display());
        fs::write(cluster.file("Corefile"), corefile)?;
        let mut coredns = Command::new(tools::program("coredns")?);
        let dns = cluster.spawn("coredns", coredns.arg("-conf").arg(cluster.file("Corefile")))?;

        let mut real = Self { nodes: Vec::new(), _dns: dns, cluster };
        for number in 1..=nodes {
            let mut node = Node::new(&real.cluster, number)?;
            node.power_on(&real.cluster).await?;
            real.nodes.push(node);
        }
        for reference in ["pause:1", "busybox:1.37"] {
            real.add_busybox(reference, None)?;
        }
        Ok(real)
    }

    pub fn add_image(&self, archive: &Path) -> Result<()> {
        self.nodes.iter().try_for_each(|node| node.import(archive))
    }

    /// An image of this machine's busybox, with a static `agent` at `/jobset-agent`.
    pub fn add_busybox(&self, reference: &str, agent: Option<&Path>) -> Result<()> {
        let busybox = find("busybox")?;
        let mut layer = Archive::new();
        layer.file("bin/busybox", &fs::read(&busybox)?)?;
        for applet in tools::output(Command::new(&busybox).arg("--list"))?.lines().filter(|applet| *applet != "busybox")
        {
            layer.link(&format!("bin/{applet}"), "busybox")?;
        }
        if let Some(agent) = agent {
            layer.file("jobset-agent", &fs::read(agent)?)?;
        }
        let archive = self.cluster.file("image.tar");
        let config = json!({"Env": ["PATH=/bin"], "Cmd": ["sleep", "1000000"]});
        image::write(&archive, reference, vec![(Target::HOST_LINUX, layer)], &config)?;
        self.add_image(&archive)
    }
}
