//! A control plane with a real kubelet, containerd and CoreDNS.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use jobset_testkit::{Cluster, ClusterSetup, Process, eventually, tools};
use serde_json::json;

use crate::archive::{Archive, in_dist};
use crate::image;
use crate::target::Target;

const SOCKET: &str = "/run/containerd/containerd.sock";
/// The bridge that `isolate.sh` makes.
const NODE_ADDRESS: &str = "10.244.0.1";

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

pub fn check_programs() -> Result<()> {
    ["containerd", "ctr", "runc", "busybox", "ip", "host-local"]
        .into_iter()
        .try_for_each(|name| find(name).map(drop))?;
    ["etcd", "kubelet", "kubectl", "coredns"].into_iter().try_for_each(|name| tools::program(name).map(drop))
}

pub async fn start() -> Result<(Cluster, Vec<Process>)> {
    let flags = format!("--bind-address=0.0.0.0 --advertise-address={NODE_ADDRESS} --enable-aggregator-routing");
    let apiserver_flags = flags.split(' ').map(String::from).collect();
    let cluster = ClusterSetup { simulates_nodes: false, apiserver_flags, ..ClusterSetup::default() }.start().await?;
    let write = |name: &str, content: String| fs::write(cluster.file(name), content).map(|()| cluster.file(name));

    fs::create_dir(cluster.file("cni"))?;
    let ipam = json!({"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]});
    let bridge = json!({"type": "bridge", "bridge": "cni0", "isGateway": true, "ipam": ipam});
    write("cni/pods.conflist", json!({"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]}).to_string())?;
    let settings = format!(
        "version = 2
        [plugins.'io.containerd.grpc.v1.cri']
        sandbox_image = 'pause:1'
        restrict_oom_score_adj = true
        disable_apparmor = true
        cni = {{ bin_dir = '{}', conf_dir = '{}' }}",
        find("host-local")?.with_file_name("").display(),
        cluster.file("cni").display(),
    );
    let containerd = cluster
        .spawn("containerd", Command::new("containerd").arg("--config").arg(write("containerd.toml", settings)?))?;
    for archive in images(&cluster)? {
        let import =
            async || tools::output(Command::new("ctr").args(["-n", "k8s.io", "images", "import"]).arg(&archive));
        eventually("containerd to take an image", import).await?;
    }

    let corefile =
        format!(".:53 {{\nkubernetes cluster.local {{\nkubeconfig {}\n}}\n}}", cluster.kubeconfig().display());
    let dns = cluster
        .spawn("coredns", Command::new(tools::program("coredns")?).arg("-conf").arg(write("Corefile", corefile)?))?;
    let settings = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": format!("unix://{SOCKET}"),
        "clusterDNS": [NODE_ADDRESS],
        "clusterDomain": "cluster.local",
        "resolvConf": "",
        "cgroupsPerQOS": false,
        "enforceNodeAllocatable": [],
        "failSwapOn": false,
        "makeIPTablesUtilChains": false,
        // Nothing outside this network namespace can reach it.
        "authentication": {"anonymous": {"enabled": true}},
        "authorization": {"mode": "AlwaysAllow"},
    });
    let mut kubelet = Command::new(tools::program("kubelet")?);
    kubelet
        .arg("--config")
        .arg(write("kubelet.json", settings.to_string())?)
        .arg("--kubeconfig")
        .arg(cluster.kubeconfig());
    let kubelet = cluster.spawn("kubelet", kubelet.args(["--hostname-override=node", "--node-ip", NODE_ADDRESS]))?;
    Ok((cluster, vec![containerd, dns, kubelet]))
}

/// Our two images, and those that the examples name, made from this machine's busybox.
fn images(cluster: &Cluster) -> Result<Vec<PathBuf>> {
    let busybox = find("busybox")?;
    let applets = tools::output(Command::new(&busybox).arg("--list"))?;
    let mut archives = vec![in_dist("jobset-controller.tar"), in_dist("jobset-agent.tar")];
    for reference in ["pause:1", "busybox:1.37", "busybox-with-agent:1.37"] {
        let mut layer = Archive::new();
        layer.file("bin/busybox", &fs::read(&busybox)?)?;
        for applet in applets.lines().filter(|applet| *applet != "busybox") {
            layer.link(&format!("bin/{applet}"), "busybox")?;
        }
        if reference.contains("agent") {
            layer.file("jobset-agent", &fs::read(in_dist("jobset-agent"))?)?;
        }
        let archive = cluster.file(&reference.replace(':', "-"));
        image::write(
            &archive,
            reference,
            vec![(Target::HOST_LINUX, layer)],
            &json!({"Env": ["PATH=/bin"], "Cmd": ["sleep", "1000000"]}),
        )?;
        archives.push(archive);
    }
    Ok(archives)
}
