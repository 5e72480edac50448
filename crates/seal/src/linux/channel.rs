//! Messages between the harness and a helper. Each may carry a file descriptor.

use std::io::{IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result, anyhow};
use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Debug)]
pub struct Channel(UnixStream);

impl From<OwnedFd> for Channel {
    fn from(socket: OwnedFd) -> Self {
        Self(socket.into())
    }
}

impl Channel {
    /// Returns the harness's end, and the end to pass as a helper's standard input.
    pub fn pair() -> Result<(Self, OwnedFd)> {
        let (ours, theirs) = UnixStream::pair()?;
        Ok((Self(ours), theirs.into()))
    }

    pub fn send(&self, message: &impl Serialize, fd: Option<BorrowedFd<'_>>) -> Result<()> {
        let body = serde_json::to_vec(message)?;
        let length = body.len().to_ne_bytes();
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if fd.is_some() {
            control.push(SendAncillaryMessage::ScmRights(fd.as_slice()));
        }
        let header = [IoSlice::new(&length)];
        retry_on_intr(|| sendmsg(&self.0, &header, &mut control, SendFlags::NOSIGNAL))?;
        Ok((&self.0).write_all(&body)?)
    }

    /// Returns the next message, or `None` if the other end has closed.
    pub fn receive<T: DeserializeOwned>(&self) -> Result<Option<(T, Option<OwnedFd>)>> {
        let mut length = [0; size_of::<usize>()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::CMSG_CLOEXEC | RecvFlags::WAITALL;
        let mut header = [IoSliceMut::new(&mut length)];
        if retry_on_intr(|| recvmsg(&self.0, &mut header, &mut control, flags))?.bytes == 0 {
            return Ok(None);
        }
        let fd = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut fds) => fds.next(),
            _ => None,
        });
        let mut body = vec![0; usize::from_ne_bytes(length)];
        (&self.0).read_exact(&mut body)?;
        Ok(Some((serde_json::from_slice(&body)?, fd)))
    }

    /// Sends the result of an operation to the harness.
    pub fn respond<T: Serialize>(
        &self,
        result: Result<T>,
        fd: Option<BorrowedFd<'_>>,
    ) -> Result<()> {
        self.send(&result.map_err(|error| format!("{error:#}")), fd)
    }

    /// Receives the result that a helper passed to [`Self::respond`].
    pub fn await_response<T: DeserializeOwned>(&self) -> Result<(T, Option<OwnedFd>)> {
        let (response, fd) =
            self.receive::<Result<T, String>>()?.context("the sandbox's helper has died")?;
        Ok((response.map_err(|error| anyhow!(error))?, fd))
    }
}
