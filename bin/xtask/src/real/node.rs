//! One node: a kubelet and containerd, with a network, mounts and processes of their own.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use jobset_testkit::{Cluster, Process, eventually, tools};
use serde_json::json;

use super::{BRIDGE_ADDRESS, HOST_ADDRESS, NEW_NAMESPACES, find};

const SOCKET: &str = "/run/containerd/containerd.sock";

pub struct Node {
    pub name: String,
    number: u8,
    /// It outlasts a loss of power.
    disk: PathBuf,
    /// The first holds the node's namespaces. It is empty while the node is off.
    processes: Vec<Process>,
}

impl Node {
    pub(super) fn new(cluster: &Cluster, number: u8) -> Result<Self> {
        let name = format!("node-{number}");
        let node = Self { disk: cluster.file(&name), name, number, processes: Vec::new() };
        fs::create_dir_all(node.disk.join("cni"))?;
        let kubeconfig = fs::read_to_string(cluster.kubeconfig())?.replace("127.0.0.1", HOST_ADDRESS);
        let files = [
            ("kubeconfig", kubeconfig),
            ("cni/pods.conflist", node.network_settings()),
            ("containerd.toml", node.containerd_settings()?),
            ("kubelet.json", Self::kubelet_settings()),
        ];
        files.into_iter().try_for_each(|(name, text)| fs::write(node.disk.join(name), text))?;
        Ok(node)
    }

    fn address(&self) -> String {
        format!("10.244.0.{}", 100 + self.number)
    }

    fn pod_network(&self) -> String {
        format!("10.244.{}.0/24", self.number)
    }

    fn network_settings(&self) -> String {
        let ipam = json!({"type": "host-local", "subnet": self.pod_network(), "routes": [{"dst": "0.0.0.0/0"}]});
        let bridge = json!({"type": "bridge", "bridge": "cni0", "isGateway": true, "ipam": ipam});
        json!({"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]}).to_string()
    }

    fn containerd_settings(&self) -> Result<String> {
        Ok(format!(
            "version = 2
            [plugins.'io.containerd.internal.v1.opt']
            path = '/var/lib/containerd-opt'
            [plugins.'io.containerd.grpc.v1.cri']
            sandbox_image = 'pause:1'
            restrict_oom_score_adj = true
            disable_apparmor = true
            cni = {{ bin_dir = '{}', conf_dir = '{}' }}",
            find("host-local")?.with_file_name("").display(),
            self.disk.join("cni").display(),
        ))
    }

    fn kubelet_settings() -> String {
        let settings = json!({
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "containerRuntimeEndpoint": format!("unix://{SOCKET}"),
            "volumePluginDir": "/var/lib/volume-plugins",
            "clusterDNS": [BRIDGE_ADDRESS],
            "clusterDomain": "cluster.local",
            "resolvConf": "",
            "cgroupsPerQOS": false,
            "enforceNodeAllocatable": [],
            "failSwapOn": false,
            "makeIPTablesUtilChains": false,
            // Nothing outside this process's network namespace can reach it.
            "authentication": {"anonymous": {"enabled": true}},
            "authorization": {"mode": "AlwaysAllow"},
        });
        settings.to_string()
    }

    fn first_process(&self) -> Result<u32> {
        Ok(self.processes.first().context("the node is off")?.id())
    }

    /// A command that runs on the node, in its disk's folder.
    fn command(&self, program: impl AsRef<OsStr>) -> Result<Command> {
        let namespaces = format!("/proc/{}/ns", self.first_process()?);
        let mut command = Command::new("nsenter");
        let kinds = [("net", "net"), ("mount", "mnt"), ("pid", "pid_for_children")];
        command.args(kinds.map(|(flag, file)| format!("--{flag}={namespaces}/{file}")));
        command.args(["env", "-C"]).arg(&self.disk).arg(program);
        Ok(command)
    }

    pub async fn power_on(&mut self, cluster: &Cluster) -> Result<()> {
        let mut boot = Command::new("unshare");
        boot.args(NEW_NAMESPACES).args(["sh", "-ec", include_str!("boot.sh")]).current_dir(&self.disk);
        self.processes.push(cluster.spawn(&self.name, &mut boot)?);
        self.await_file("/run/up").await?;
        self.plug_in()?;

        let mut containerd = self.command("containerd")?;
        self.processes.push(cluster.spawn(&self.name, containerd.arg("--config=containerd.toml"))?);
        self.await_file(SOCKET).await?;
        let mut kubelet = self.command(tools::program("kubelet")?)?;
        kubelet.args(["--config=kubelet.json", "--kubeconfig=kubeconfig", "--housekeeping-interval=5m"]);
        kubelet.args(["--hostname-override", &self.name, "--node-ip", &self.address()]);
        self.processes.push(cluster.spawn(&self.name, &mut kubelet)?);
        Ok(())
    }

    async fn await_file(&self, path: &str) -> Result<()> {
        let id = self.first_process()?;
        let is_there = async || {
            // Until it has namespaces of its own, it would show the host's files.
            anyhow::ensure!(fs::read_link(format!("/proc/{id}/ns/mnt"))? != fs::read_link("/proc/self/ns/mnt")?);
            Ok(fs::metadata(format!("/proc/{id}/root{path}")).map(drop)?)
        };
        eventually(&format!("{path} on {}", self.name), is_there).await
    }

    fn plug_in(&self) -> Result<()> {
        let (name, number, address, id) = (&self.name, self.number, self.address(), self.first_process()?);
        let outside = format!(
            "ip link add {name} master lan up type veth peer eth0 address 02:00:00:00:00:{number:02x} netns {id}
            ip route replace {} via {address}",
            self.pod_network()
        );
        let inside = format!(
            "ip address add {address}/24 dev eth0; ip link set eth0 up; ip route add default via {BRIDGE_ADDRESS}"
        );
        tools::output(Command::new("sh").args(["-ec", &outside]))?;
        tools::output(self.command("sh")?.args(["-ec", &inside])).map(drop)
    }

    /// Its link goes first, so that no peer is told.
    pub fn power_off(&mut self) {
        let _ = tools::output(Command::new("ip").args(["link", "delete", &self.name]));
        for mut process in self.processes.drain(..) {
            process.kill();
        }
    }

    pub(super) fn import(&self, image: &Path) -> Result<()> {
        tools::output(self.command("ctr")?.args(["-n", "k8s.io", "images", "import"]).arg(image)).map(drop)
    }

    pub fn log(&self) -> String {
        self.processes.first().map(Process::log).unwrap_or_default()
    }
}

/// Cgroups belong to the host, and no runtime is left to remove those of its containers.
impl Drop for Node {
    fn drop(&mut self) {
        self.power_off();
        let script =
            r#"sleep 1; for id in *; do rmdir /sys/fs/cgroup/k8s.io/"$id" /sys/fs/cgroup/*/k8s.io/"$id"; done"#;
        let tasks = self.disk.join("lib/containerd/io.containerd.runtime.v2.task/k8s.io");
        let _ = tools::output(Command::new("sh").args(["-c", script]).current_dir(tasks));
    }
}
