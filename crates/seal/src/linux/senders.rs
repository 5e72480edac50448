//! Identifies the process behind each connection to one port.

use std::sync::Arc;

use procfs::process::Process;
use shakedown_model::journal::Sender;

const MAX_PARENTS: usize = 12;

#[derive(Debug, Default)]
pub struct Senders {
    pub port: Option<u16>,
    /// The inode and process of each socket that is connecting but not yet accepted.
    connecting: Vec<(u64, Arc<Sender>)>,
}

impl Senders {
    /// Reads the process's details now, while it is blocked in `connect`.
    pub fn record(&mut self, inode: u64, thread: &Process) {
        let Ok(status) = thread.status() else { return };
        let mut sender = Sender {
            id: status.tgid,
            args: thread.cmdline().unwrap_or_default(),
            parents: Vec::new(),
        };
        let mut parent = status.ppid;
        while parent.cast_unsigned() != std::process::id() && sender.parents.len() < MAX_PARENTS {
            let Ok(process) = Process::new(parent) else { break };
            let (Ok(dir), Ok(args), Ok(stat)) = (process.cwd(), process.cmdline(), process.stat())
            else {
                break;
            };
            sender.parents.push((dir, args));
            parent = stat.ppid;
        }
        self.connecting.push((inode, sender.into()));
    }

    /// Returns the process behind a connection that was just accepted from the port `source`.
    pub fn take(&mut self, source: u16) -> Option<Arc<Sender>> {
        let newest = self.connecting.last()?.1.id;
        // The kernel's socket table is slow to read, and is needed only if two processes connect at once.
        if self.connecting.iter().all(|(_, sender)| sender.id == newest) {
            return self.connecting.pop().map(|(_, sender)| sender);
        }
        self.connecting.retain(|(_, sender)| Process::new(sender.id).is_ok());
        let process = Process::new(self.connecting.last()?.1.id).ok()?;
        let sockets = process.tcp().into_iter().chain(process.tcp6()).flatten();
        let inodes: Vec<_> = sockets
            .filter(|socket| socket.local_address.port() == source)
            .map(|socket| socket.inode)
            .collect();
        let position = self.connecting.iter().position(|(inode, _)| inodes.contains(inode))?;
        Some(self.connecting.remove(position).1)
    }
}
