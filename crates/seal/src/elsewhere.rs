//! The fallback for systems other than Linux, which have no sandbox.

#![expect(missing_docs, reason = "the Linux implementation has the docs")]

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use shakedown_model::seal::SealKind;
use shakedown_process::{Command, Launch, Launcher};
use tokio::net::TcpListener;

use crate::{Report, SealSpec, Support};

pub fn support() -> &'static Support {
    static NONE: Support = Support { kind: SealKind::None, obstacle: None, can_watch: false };
    &NONE
}

#[derive(Debug)]
pub enum Seal {}

impl Seal {
    pub fn start(_: SealSpec) -> Result<Self> {
        bail!("only Linux can sandbox a command")
    }

    pub fn has_overlay(&self) -> bool {
        match *self {}
    }

    pub fn show(&self, _: &Path) -> Result<()> {
        match *self {}
    }

    pub fn locate(&self, _: &Path) -> Result<PathBuf> {
        match *self {}
    }

    pub fn open_port(&self, _: u16) -> Result<Option<TcpListener>> {
        match *self {}
    }

    pub fn record_senders_to(&self, _: u16) {
        match *self {}
    }

    pub fn sender_from(&self, _: u16) -> Option<std::sync::Arc<shakedown_model::journal::Sender>> {
        match *self {}
    }

    pub fn written_files(&self, _: usize) -> Result<Vec<PathBuf>> {
        match *self {}
    }

    pub fn route_hosts_to(&self, _: u16, _: Vec<u16>) {
        match *self {}
    }

    pub fn admit_webhook(&self, _: u16) -> bool {
        match *self {}
    }

    pub fn publish_webhooks(&self) {
        match *self {}
    }

    pub fn report(&self) -> Report {
        match *self {}
    }
}

impl Launcher for Seal {
    fn prepare(&self, _: &Command, _: OwnedFd) -> Result<Launch> {
        match *self {}
    }
}
