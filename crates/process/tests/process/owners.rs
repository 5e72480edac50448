//! Nothing outlives an owner that is killed, and a sweep touches no live run.
//!
//! Each test re-executes itself as a child, which plays a role in its own temporary directory.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{env, fs, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use shakedown_process::{Lease, write_atomically};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::{background, is_alive, read_pid, shell, wait_until, wait_until_dead};

const ROLE: &str = "TEST_PART";
const DAEMONS: [(&str, &str); 3] = [("", "plain"), ("setsid", "detached"), ("env -i", "unmarked")];

/// In a child, plays its role and exits. In the parent, does nothing.
async fn run_role_if_child() {
    match env::var(ROLE).as_deref() {
        Ok("owner") => {
            write_atomically(
                Path::new("lease"),
                Lease::current().unwrap().dir().as_os_str().as_bytes(),
            )
            .unwrap();
            let scripts = DAEMONS.map(|(launcher, name)| background(launcher, name));
            shell(&format!("{}; wait", scripts.join("\n"))).output().await.unwrap();
        }
        Ok("sweeper") => fs::write("swept", Lease::sweep().unwrap().to_string()).unwrap(),
        _ => return,
    }
    std::process::exit(0);
}

fn spawn_role(role: &str, temp: &Path, dir: &Path) -> Child {
    let mut command = Command::new(env::current_exe().unwrap());
    command
        .args(["--exact", thread::current().name().unwrap()])
        .env(ROLE, role)
        .env("TMPDIR", temp);
    command.current_dir(dir).stdout(Stdio::null()).kill_on_drop(true).spawn().unwrap()
}

/// The path is short, because a lease ignores a long `TMPDIR`.
fn private_temp() -> TempDir {
    TempDir::new_in("/tmp").unwrap()
}

struct Owner {
    process: Child,
    lease: PathBuf,
    daemons: Vec<i32>,
}

impl Owner {
    async fn start(temp: &Path) -> Self {
        let dir = TempDir::new_in(temp).unwrap().keep();
        let process = spawn_role("owner", temp, &dir);
        let mut daemons = Vec::new();
        for (_, name) in DAEMONS {
            daemons.push(read_pid(&dir.join(name)).await);
        }
        Self { process, lease: fs::read_to_string(dir.join("lease")).unwrap().into(), daemons }
    }

    fn is_intact(&self) -> bool {
        self.lease.exists() && self.daemons.iter().all(|id| is_alive(*id))
    }

    async fn wait_until_gone(&self) {
        for id in &self.daemons {
            wait_until_dead(*id).await;
        }
        wait_until("the lease's directory is gone", || !self.lease.exists()).await;
    }

    /// Returns the watchdog's pid. It is the only process whose last argument is the lease's directory.
    fn watchdog(&self) -> i32 {
        let suffix = [self.lease.as_os_str().as_bytes(), b"\0"].concat();
        let mut processes = fs::read_dir("/proc").unwrap().flatten();
        let found = processes.find(|process| {
            fs::read(process.path().join("cmdline")).is_ok_and(|line| line.ends_with(&suffix))
        });
        found.unwrap().file_name().to_str().unwrap().parse().unwrap()
    }
}

#[tokio::test]
async fn the_watchdog_cleans_up_after_sigkill() {
    run_role_if_child().await;
    let temp = private_temp();
    let mut killed = Owner::start(temp.path()).await;
    let bystander = Owner::start(temp.path()).await;
    assert!(killed.is_intact());
    killed.process.kill().await.unwrap();
    killed.wait_until_gone().await;
    assert!(bystander.is_intact());
}

#[tokio::test]
async fn a_sweep_cleans_up_when_the_watchdog_died_too() {
    run_role_if_child().await;
    let temp = private_temp();
    let mut killed = Owner::start(temp.path()).await;
    let bystander = Owner::start(temp.path()).await;
    let watchdog = killed.watchdog();
    kill(Pid::from_raw(watchdog), Signal::SIGKILL).unwrap();
    wait_until_dead(watchdog).await;
    killed.process.kill().await.unwrap();
    assert!(killed.is_intact());

    assert!(spawn_role("sweeper", temp.path(), temp.path()).wait().await.unwrap().success());

    assert_eq!(fs::read_to_string(temp.path().join("swept")).unwrap(), "1");
    killed.wait_until_gone().await;
    assert!(bystander.is_intact());
}
