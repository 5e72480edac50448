//! Tells which process is behind each connection to one port.

use std::sync::Arc;

use procfs::process::Process;
use shakedown_model::journal::Sender;

const MOST_PARENTS: usize = 12;

#[derive(Debug, Default)]
pub struct Senders {
    pub port: Option<u16>,
    /// The inode of each socket that has begun to connect and is not yet accepted, with its process.
    connecting: Vec<(u64, Arc<Sender>)>,
}

impl Senders {
    /// The process is read now, while it waits for us.
    pub fn note(&mut self, inode: u64, thread: &Process) {
        let Ok(status) = thread.status() else { return };
        let mut sender = Sender {
            id: status.tgid,
            args: thread.cmdline().unwrap_or_default(),
            parents: Vec::new(),
        };
        let mut parent = status.ppid;
        while parent.cast_unsigned() != std::process::id() && sender.parents.len() < MOST_PARENTS {
            let Ok(process) = Process::new(parent) else { break };
            let (Ok(folder), Ok(args), Ok(stat)) =
                (process.cwd(), process.cmdline(), process.stat())
            else {
                break;
            };
            sender.parents.push((folder, args));
            parent = stat.ppid;
        }
        self.connecting.push((inode, sender.into()));
    }

    /// The process of a connection that has just been accepted from the port `source`.
    pub fn take(&mut self, source: u16) -> Option<Arc<Sender>> {
        let newest = self.connecting.last()?.1.id;
        // The kernel's table of sockets is slow to read, and is needed only where two processes connect at once.
        if self.connecting.iter().all(|(_, sender)| sender.id == newest) {
            return self.connecting.pop().map(|(_, sender)| sender);
        }
        self.connecting.retain(|(_, sender)| Process::new(sender.id).is_ok());
        let process = Process::new(self.connecting.last()?.1.id).ok()?;
        let sockets = process.tcp().into_iter().chain(process.tcp6()).flatten();
        let inodes = Vec::from_iter(
            sockets.filter(|it| it.local_address.port() == source).map(|it| it.inode),
        );
        let position = self.connecting.iter().position(|(inode, _)| inodes.contains(inode))?;
        Some(self.connecting.remove(position).1)
    }
}
