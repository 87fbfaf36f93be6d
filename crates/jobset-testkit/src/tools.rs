//! Finding the programs that tests and commands run.

use std::collections::BTreeSet;
use std::env;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};

/// A conda-forge package: the programs taken from it, then its file and SHA-256 for each platform.
struct Package {
    programs: &'static [&'static str],
    builds: &'static [(&'static str, &'static str)],
}

const PACKAGES: [Package; 11] = [
    Package {
        programs: &["kube-apiserver", "kube-controller-manager", "kube-scheduler"],
        builds: &[(
            "linux-64/kubernetes-server-1.34.3-h6950dcc_0.conda",
            "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
        )],
    },
    Package {
        programs: &["kubelet"],
        builds: &[(
            "linux-64/kubernetes-node-1.34.3-h6950dcc_0.conda",
            "d1f62e267993e810823d9feecd9937b0295115d285a703e345630a9df4131c16",
        )],
    },
    Package {
        programs: &["kubectl"],
        builds: &[(
            "linux-64/kubernetes-client-1.34.3-h6950dcc_0.conda",
            "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
        )],
    },
    Package {
        programs: &["etcd", "etcdctl"],
        builds: &[(
            "linux-64/etcd-3.4.16-ha8f183a_0.tar.bz2",
            "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
        )],
    },
    Package {
        programs: &["coredns"],
        builds: &[(
            "linux-64/coredns-1.8.4-ha8f183a_0.tar.bz2",
            "c08a38880c25d4e5ac2be81f308530d3be55a25b7ee6cbeea67552a449273c7e",
        )],
    },
    Package {
        programs: &["helm"],
        builds: &[(
            "linux-64/kubernetes-helm-4.2.0-h519d9b9_0.conda",
            "3ffe57d53a8e727ac8c896efad0c2cd334bda2aa9d79332a0b63beccbbff693b",
        )],
    },
    Package {
        programs: &["crane"],
        builds: &[(
            "linux-64/crane-0.21.6-hfc2019e_0.conda",
            "9ea6c7b64f5599813539a0c28f8a1359efe8fc05ac32fdc30793e0d5927d6ae9",
        )],
    },
    Package {
        programs: &["mdbook"],
        builds: &[(
            "linux-64/mdbook-0.5.2-hb17b654_0.conda",
            "2657d098213214b835a905e8fadb4e07420e74743462e3fa8951c5b7cc6e1947",
        )],
    },
    Package {
        programs: &["actionlint"],
        builds: &[(
            "linux-64/actionlint-1.7.12-h8bc977c_0.conda",
            "1fff5ee0d83045ef90104ca83f52b4c44feb4ab2036fc7903fe9733f50721209",
        )],
    },
    Package {
        programs: &["cargo-deny"],
        builds: &[(
            "linux-64/cargo-deny-0.19.0-hb17b654_0.conda",
            "2fde7b941f0dbffabd1bbf73bd28bc7f68b122b3aa096fb8da26feca76000ce8",
        )],
    },
    Package {
        programs: &["shellcheck"],
        builds: &[(
            "linux-64/shellcheck-0.11.0-ha770c72_1.conda",
            "09335c4ce927c3c47ffbe4f13c18b21cc0bf7b661dba8f7caba699f9e9f26bf3",
        )],
    },
];

/// The control plane of the oldest Kubernetes that the manual names.
const OLDEST_SERVER: Package = Package {
    programs: &["kube-apiserver", "kube-controller-manager", "kube-scheduler"],
    builds: &[(
        "linux-64/kubernetes-server-1.30.3-haa56f51_0.conda",
        "f56586392571c56af013cdf364167ae8dc7d7ab93acc06bab90d5133f62a60f6",
    )],
};

/// A version of Kubernetes to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kubernetes {
    /// The one that most tests use.
    #[default]
    Newest,
    /// The oldest that is supported.
    Oldest,
}

impl Kubernetes {
    /// The API server, the controller manager or the scheduler. `$OLDEST_KUBEBUILDER_ASSETS` can supply the oldest.
    pub fn program(self, name: &str) -> Result<PathBuf> {
        match self {
            Self::Newest => program(name),
            Self::Oldest => {
                let cache = cache_folder()?.with_file_name("kubernetes-1.30.3");
                find(name, "OLDEST_KUBEBUILDER_ASSETS", &cache, &[OLDEST_SERVER])
            }
        }
    }
}

/// The repository's root.
pub fn root() -> &'static Path {
    let crate_folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    crate_folder.ancestors().nth(2).unwrap_or(crate_folder)
}

/// Where cargo builds.
pub fn target_folder() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// Where fetched programs are kept. The last part changes with the pins.
pub fn cache_folder() -> Result<PathBuf> {
    let home = || Some(env::home_dir()?.join(".cache"));
    let base = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(home).context("set HOME or XDG_CACHE_HOME")?;
    Ok(base.join("jobset-rs/kubernetes-1.34.3"))
}

/// A program from `$KUBEBUILDER_ASSETS`, or else from the user's cache, which it is fetched into if need be.
pub fn program(name: &str) -> Result<PathBuf> {
    find(name, "KUBEBUILDER_ASSETS", &cache_folder()?, &PACKAGES)
}

fn find(name: &str, variable: &str, cache: &Path, packages: &[Package]) -> Result<PathBuf> {
    let supplied = env::var_os(variable).map(|folder| Path::new(&folder).join(name));
    if let Some(supplied) = supplied.filter(|path| path.is_file()) {
        return Ok(supplied);
    }
    std::fs::create_dir_all(cache).with_context(|| format!("cannot create {}", cache.display()))?;
    let lock = File::create(cache.join(".lock"))?;
    lock.lock()?;
    if !cache.join(name).is_file() {
        fetch(name, variable, cache, packages)?;
    }
    Ok(cache.join(name))
}

fn fetch(name: &str, variable: &str, cache: &Path, packages: &[Package]) -> Result<()> {
    let platform = format!("{}-{}/", env::consts::OS, env::consts::ARCH.replace("x86_64", "64"));
    let builds = packages.iter().filter(|package| package.programs.contains(&name)).flat_map(|package| package.builds);
    let Some((file, sha256)) = builds.into_iter().find(|(file, _)| file.starts_with(&platform)) else {
        bail!(
            "there is no pinned package of {name} for this platform. Install it, and set {variable} to its folder. \
             A control plane needs etcd, kube-apiserver, kube-controller-manager, kube-scheduler and kubectl."
        );
    };
    eprintln!("{name} is not in {}; fetching it. The first fetch builds a downloader.", cache.display());
    run(Command::new(binary("fetch-kubernetes")?).arg(cache).arg(format!("{file}={sha256}")))
}

/// Cargo, in the repository's root.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // Set for the running program by an outer cargo; some build scripts would run again on seeing them.
    for (name, _) in env::vars_os() {
        if name
            .to_str()
            .is_some_and(|name| ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.starts_with(prefix)))
        {
            cargo.env_remove(name);
        }
    }
    cargo.current_dir(root());
    cargo
}

/// One of this project's programs, built if it is out of date.
pub fn binary(name: &str) -> Result<PathBuf> {
    static BUILT: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    if !built.contains(name) {
        run(cargo().args(["build", "--quiet", "--bin", name]))?;
        built.insert(name.to_owned());
    }
    Ok(target_folder().join("debug").join(name))
}

/// Runs a command on this terminal, and fails if it does.
pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot start {}", command.get_program().display()))?;
    ensure!(status.success(), "{} failed ({status})", describe(command));
    Ok(())
}

/// Runs a command and returns what it printed; if it fails, the error holds that.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    ensure!(output.status.success(), "{} failed: {errors}{out}", describe(command));
    Ok(out)
}

fn describe(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}
